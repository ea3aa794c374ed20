#include "probes/triage/log.hpp"
#include "tests/fuzz/fuzzer.hpp"

void cudiag::fuzz(const std::string& input) {
    const auto whole = parseLog(input);
    for (const auto& message : whole.valueOr().messages)
        expect(message.line > 0 && message.subject().size() <= 4 * input.size(), "a message comes from the log");
    LogReader reader;
    for (std::size_t at = 0; at < input.size() && reader.add(std::string_view(input).substr(at, 37));)
        at += 37;
    const auto pieces = reader.finish();
    expect(!whole || !pieces || whole->messages.size() == pieces->messages.size(), "pieces read as the whole does");
}
