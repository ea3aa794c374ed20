#include "probes/worker/records.hpp"

namespace cudiag::worker {
namespace {

constexpr std::string_view opening = "cudiag-record\t";
constexpr std::string_view closing = "\t.";

std::string escaped(std::string_view field) {
    return replaceAll(replaceAll(replaceAll(field, "%", "%p"), "\t", "%t"), "\n", "%n");
}

std::string unescaped(std::string_view field) {
    return replaceAll(replaceAll(replaceAll(field, "%n", "\n"), "%t", "\t"), "%p", "%");
}

} // namespace

std::optional<std::uint64_t> Record::bytes(std::size_t index) const {
    const auto count = toInteger(text(index));
    return count && *count >= 0 ? std::optional<std::uint64_t>(*count) : std::nullopt;
}

std::string encodeRecord(const Record& record) {
    // The first newline ends any line that a preloaded library left open.
    std::string line = cat('\n', opening, static_cast<int>(record.kind));
    for (const auto& field : record.fields)
        line += '\t' + escaped(field);
    return cat(line, closing, '\n');
}

std::vector<Record> decodeRecords(std::string_view output) {
    std::vector<Record> records;
    for (auto line : lines(output)) {
        if (!line.starts_with(opening))
            continue;
        line.remove_prefix(opening.size());
        const auto kind = toInteger(before(line, "\t"));
        if (!line.ends_with(closing) || !kind || *kind < 0 || *kind > static_cast<int>(RecordKind::Signal))
            continue;
        const Strings pieces = split(line, "\t");
        Record record{static_cast<RecordKind>(*kind)};
        for (std::size_t index = 1; index + 1 < pieces.size(); ++index)
            record.fields.push_back(unescaped(pieces[index]));
        records.push_back(std::move(record));
    }
    return records;
}

} // namespace cudiag::worker
