#include "daemon/http/peer.hpp"

#include "probes/base/text.hpp"

#include <algorithm>
#include <cstring>

namespace cudiag {
namespace {

constexpr std::array<std::uint8_t, 12> mappedPrefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

/// "0100007F:1F63": the address as 32-bit words in this machine's byte order, then the port.
std::optional<SocketEnd> parseEnd(std::string_view text) {
    const std::string_view digits = before(text, ":");
    const auto port = toInteger(after(text, ":"), 16);
    if (!port || (digits.size() != 8 && digits.size() != 32))
        return std::nullopt;
    std::array<std::uint32_t, 4> parts{};
    for (std::size_t index = 0; index < digits.size() / 8; ++index)
        parts[index] = static_cast<std::uint32_t>(toInteger(digits.substr(index * 8, 8), 16).value_or(0));
    return SocketEnd::from(parts.data(), digits.size() / 2, static_cast<std::uint16_t>(*port));
}

} // namespace

SocketEnd SocketEnd::from(const void* bytes, std::size_t size, std::uint16_t port) {
    SocketEnd end{.port = port};
    std::copy(mappedPrefix.begin(), mappedPrefix.end(), end.address.begin());
    std::memcpy(end.address.data() + end.address.size() - size, bytes, size);
    return end;
}

bool SocketEnd::isIpv4() const {
    return std::equal(mappedPrefix.begin(), mappedPrefix.end(), address.begin());
}

std::optional<std::uint32_t> ownerInTcpTable(std::string_view table, const SocketEnd& client, const SocketEnd& server) {
    enum Column { Local = 1, Remote = 2, State = 3, Uid = 7, Inode = 9 };
    constexpr std::string_view established = "01";
    for (const auto line : lines(table)) {
        const Strings cells = words(line);
        if (cells.size() <= Inode || cells[State] != established || cells[Inode] == "0")
            continue;
        if (const auto uid = toInteger(cells[Uid]);
            uid && parseEnd(cells[Local]) == client && parseEnd(cells[Remote]) == server)
            return static_cast<std::uint32_t>(*uid);
    }
    return std::nullopt;
}

} // namespace cudiag
