#include "probes/formats/properties.hpp"
#include "tests/fuzz/fuzzer.hpp"

void cudiag::fuzz(const std::string& input) {
    for (const auto& properties : {parsePlist(input), parseJsonProperties(input)}) {
        expect(properties || !properties.error().message.empty(), "an error has a message");
        if (properties) {
            properties->array("ProgramArguments");
            properties->dictionary("EnvironmentVariables");
        }
    }
}
