#pragma once

#include "probes/formats/binary.hpp"
#include "probes/formats/byte_reader.hpp"

namespace cudiag {

/// What differs from one processor to the next.
struct ElfMachine {
    std::string_view name; ///< As `uname -m` says it.
    std::uint16_t number = 0;
    bool is64 = true;
    bool isBigEndian = false;
    std::string_view triplet;     ///< Debian's name for its library folders.
    std::string_view interpreter; ///< Where glibc's loader is.
    std::uint32_t cacheFlags = 0; ///< What marks its entries in ld.so.cache.
    std::uint32_t copyRelocation = 0;
    std::uint32_t callRelocation = 0;
};

std::span<const ElfMachine> elfMachines();

struct ElfHeader {
    enum Type : std::uint16_t { Relocatable = 1, Executable = 2, Shared = 3 };

    bool is64 = true;
    bool isBigEndian = false;
    std::uint8_t osAbi = 0;
    std::uint16_t type = 0;
    std::uint16_t machineNumber = 0;
    Extent segments;
    std::uint64_t sectionsOffset = 0;
    std::uint16_t sectionCount = 0;
    std::uint16_t sectionNamesIndex = 0;

    std::size_t wordSize() const { return is64 ? 8 : 4; }
    /// One with empty fields for a processor that is not in elfMachines().
    const ElfMachine& machine() const;
    std::string architecture() const;
};

struct VersionNeed {
    std::string file;
    std::string name;
    std::uint16_t index = 0;
    bool isWeak = false;
};

struct VersionDefinition {
    std::string name;
    std::uint16_t index = 0;
    bool isBase = false; ///< It names the file itself.
};

struct RelocationTable {
    Extent extent;
    std::size_t entrySize = 0;
};

/// File offsets of the tables that binding needs; zero where there is none.
struct ElfTables {
    Extent strings;
    std::uint64_t symbols = 0;
    std::uint64_t gnuHash = 0;
    std::uint64_t oldHash = 0;
    std::uint64_t symbolVersions = 0;
    std::vector<RelocationTable> relocations; ///< Without the leading ones that name no symbol.
};

/// What the loader reads of a file: its program headers and dynamic section.
struct Elf {
    static constexpr std::size_t maxNeeds = 1024;
    static constexpr std::size_t maxSearchFolders = 1024;
    static constexpr std::size_t maxVersions = 4096;

    ElfHeader header;
    BinaryKind kind = BinaryKind::Library;
    std::string interpreter;
    std::string soname;
    Strings needs;
    std::optional<std::string> rpath;
    std::optional<std::string> runpath;
    std::vector<VersionNeed> versionNeeds;
    std::vector<VersionDefinition> versions;
    ElfTables tables;
    bool isDynamic = false;
    bool isMarkedPie = false;
    bool bindsNow = false;
    bool avoidsSystemFolders = false;
    bool refusesDlopen = false;
    bool needsExecutableStack = false;
};

/// It also sets the reader's byte order.
Result<ElfHeader> readElfHeader(ByteReader& reader);
Result<Elf> readElf(ByteReader& reader, const ElfHeader& header);
/// None where the file has no such section, and after a fault.
std::optional<Extent> findElfSection(ByteReader& reader, const ElfHeader& header, std::string_view name);

} // namespace cudiag
