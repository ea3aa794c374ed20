#include "probes/formats/byte_reader.hpp"

namespace cudiag {

std::uint64_t Record::number(std::uint64_t at, std::size_t width) const {
    if (!holds(at, width))
        return 0;
    const char* const field = bytes_.data() + at;
    std::uint64_t value = 0;
    for (std::size_t byte = 0; byte < width; ++byte)
        value = value << 8 | static_cast<unsigned char>(field[isBigEndian_ ? byte : width - 1 - byte]);
    return value;
}

std::string_view Record::text(std::uint64_t at, std::size_t limit) const {
    const std::string_view field = at < size() ? bytes().substr(at, limit) : std::string_view();
    return field.substr(0, field.find('\0'));
}

ByteReader::ByteReader(System& system, std::string path, Caching caching)
    : system_(&system), path_(std::move(path)), caching_(caching) {}

Result<ByteReader> ByteReader::open(System& system, const std::string& path, Caching caching) {
    auto file = system.open(path);
    if (!file)
        return file.error();
    ByteReader reader(system, path, caching);
    reader.file_ = std::move(*file);
    reader.size_ = system.stat(path).valueOr().size;
    return reader;
}

void ByteReader::fail(std::string_view problem) {
    if (!error_)
        error_ = Error{Failure::Malformed, cat(path_, ": ", problem)};
}

bool ByteReader::fill(std::uint64_t offset, std::string& buffer) {
    if (!file_) {
        auto file = system_->open(path_);
        if (!file) {
            error_ = file.error();
            return false;
        }
        file_ = std::move(*file);
    }
    const auto count = file_->readAt(offset, buffer);
    if (!count)
        error_ = count.error();
    else if (*count < buffer.size())
        fail("shrank while it was being read");
    return ok();
}

std::string_view ByteReader::blockFrom(std::uint64_t offset) {
    if (!ok() || offset >= size_)
        return {};
    const std::uint64_t start = offset - offset % caching_.blockSize;
    auto block = blocks_.find(start);
    if (block == blocks_.end()) {
        std::string bytes(std::min<std::uint64_t>(caching_.blockSize, size_ - start), '\0');
        if (!fill(start, bytes))
            return {};
        if (blocks_.size() >= caching_.blocks)
            blocks_.clear();
        block = blocks_.emplace(start, std::move(bytes)).first;
    }
    return std::string_view(block->second).substr(offset - start);
}

Record ByteReader::read(std::uint64_t offset, std::uint64_t count, std::string_view what) {
    if (!holds({offset, count}))
        fail(cat("is cut short or corrupt: it ends before ", what));
    else if (count > maxRead)
        fail(cat("has more than ", maxRead >> 20, " MB of ", what));
    if (!ok())
        return {};
    std::string bytes;
    if (count > caching_.blockSize) {
        bytes.resize(count);
        fill(offset, bytes);
    }
    while (bytes.size() < count && ok())
        bytes += blockFrom(offset + bytes.size()).substr(0, count - bytes.size());
    return ok() ? Record(std::move(bytes), isBigEndian_) : Record();
}

std::string ByteReader::text(const Extent& table, std::uint64_t at, std::string_view what, std::size_t limit) {
    std::string found;
    const std::uint64_t room = holds(table) && at < table.size ? table.size - at : 0;
    while (ok() && found.size() < room && found.size() <= limit) {
        const auto piece = blockFrom(table.offset + at + found.size()).substr(0, room - found.size());
        const auto end = piece.find('\0');
        found += piece.substr(0, end);
        if (end != std::string_view::npos && found.size() <= limit)
            return found;
    }
    fail(found.size() > limit ? cat("has ", what, " of more than ", limit, " bytes")
                              : cat("is corrupt: ", what, " lies outside its string table"));
    return {};
}

std::string hexadecimal(std::uint64_t number) {
    std::string digits;
    do
        digits.insert(digits.begin(), "0123456789abcdef"[number % 16]);
    while ((number /= 16) != 0);
    return "0x" + digits;
}

} // namespace cudiag
