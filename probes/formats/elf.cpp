#include "probes/formats/elf.hpp"

#include <algorithm>
#include <array>

namespace cudiag {
namespace {

constexpr std::array<ElfMachine, 8> machines{{
    {"x86_64", 62, true, false, "x86_64-linux-gnu", "/lib64/ld-linux-x86-64.so.2", 0x303, 5, 7},
    {"aarch64", 183, true, false, "aarch64-linux-gnu", "/lib/ld-linux-aarch64.so.1", 0xa03, 1024, 1026},
    {"ppc64le", 21, true, false, "powerpc64le-linux-gnu", "/lib64/ld64.so.2", 0x503, 19, 21},
    {"ppc64", 21, true, true, "powerpc64-linux-gnu", "/lib64/ld64.so.1", 0x503, 19, 21},
    {"s390x", 22, true, true, "s390x-linux-gnu", "/lib/ld64.so.1", 0x403, 9, 11},
    {"riscv64", 243, true, false, "riscv64-linux-gnu", "/lib/ld-linux-riscv64-lp64d.so.1", 0x1003, 4, 5},
    {"i686", 3, false, false, "i386-linux-gnu", "/lib/ld-linux.so.2", 0x003, 5, 7},
    {"armv7l", 40, false, false, "arm-linux-gnueabihf", "/lib/ld-linux-armhf.so.3", 0x903, 20, 22},
}};

enum SegmentType : std::uint32_t { PtLoad = 1, PtDynamic = 2, PtInterp = 3, PtGnuStack = 0x6474e551 };

enum Tag : std::uint64_t {
    DtNull = 0,
    DtNeeded = 1,
    DtPltRelSize = 2,
    DtHash = 4,
    DtStrTab = 5,
    DtSymTab = 6,
    DtRela = 7,
    DtRelaSize = 8,
    DtStrSize = 10,
    DtSoname = 14,
    DtRpath = 15,
    DtRel = 17,
    DtRelSize = 18,
    DtPltRel = 20,
    DtDebug = 21,
    DtJmpRel = 23,
    DtBindNow = 24,
    DtRunpath = 29,
    DtFlags = 30,
    DtGnuHash = 0x6ffffef5,
    DtVerSym = 0x6ffffff0,
    DtRelaCount = 0x6ffffff9,
    DtRelCount = 0x6ffffffa,
    DtFlags1 = 0x6ffffffb,
    DtVerDef = 0x6ffffffc,
    DtVerNeed = 0x6ffffffe,
    DtFilter = 0x7fffffff,
};

enum Flag : std::uint64_t { DfBindNow = 8, Df1Now = 1, Df1NoOpen = 0x40, Df1NoDefLib = 0x800, Df1Pie = 0x8000000 };

constexpr std::size_t maxDynamicSection = 1 << 20;
constexpr std::size_t maxSearchPath = 1 << 18;
constexpr std::uint64_t maxSections = 1 << 18;

std::size_t segmentSize(const ElfHeader& header) {
    return header.is64 ? 56 : 32;
}

/// The dynamic section's values by tag. Of several with one tag, the last counts.
class Tags {
public:
    void set(std::uint64_t tag, std::uint64_t value) {
        if (const std::size_t slot = slotOf(tag); slot < values_.size())
            values_[slot] = value;
    }
    bool contains(Tag tag) const { return values_[slotOf(tag)].has_value(); }
    std::uint64_t value(Tag tag) const { return values_[slotOf(tag)].value_or(0); }

private:
    static constexpr std::size_t lowTags = DtFlags + 1;
    static constexpr std::size_t versionTags = DtVerNeed - DtVerSym + 1;
    static constexpr std::size_t slots = lowTags + versionTags + 1;

    static std::size_t slotOf(std::uint64_t tag) {
        if (tag < lowTags)
            return tag;
        if (tag - DtVerSym < versionTags)
            return lowTags + (tag - DtVerSym);
        return tag == DtGnuHash ? slots - 1 : slots;
    }

    std::array<std::optional<std::uint64_t>, slots> values_;
};

class ElfParser {
public:
    ElfParser(ByteReader& reader, const ElfHeader& header) : reader_(reader), word_(header.wordSize()) {
        elf_.header = header;
    }

    Result<Elf> parse() {
        readSegments();
        if (elf_.isDynamic) {
            readTags();
            findTables();
            readNames();
            readVersionNeeds();
            readVersions();
            readFlags();
        }
        elf_.kind = kind();
        return reader_.finish(std::move(elf_));
    }

private:
    struct Mapping {
        std::uint64_t address = 0;
        Extent extent;
    };

    void readSegments() {
        const ElfHeader& header = elf_.header;
        const Record table = reader_.read(header.segments.offset, header.segments.size, "its program headers");
        elf_.needsExecutableStack = header.machine().name == "x86_64" || header.machine().name == "i686";
        for (std::size_t at = 0; at < table.size(); at += segmentSize(header)) {
            const Mapping mapping{table.number(at + 2 * word_, word_),
                                  {table.number(at + word_, word_), table.number(at + 4 * word_, word_)}};
            const std::uint32_t type = table.u32(at);
            if (type == PtGnuStack)
                elf_.needsExecutableStack = (table.u32(at + (header.is64 ? 4 : 24)) & 1) != 0;
            else if (mapping.extent.size != 0)
                addSegment(type, mapping);
        }
    }

    void addSegment(std::uint32_t type, const Mapping& mapping) {
        if (type == PtLoad && !reader_.holds(mapping.extent)) {
            reader_.fail(cat("is cut short: its segments reach beyond its ", reader_.size(), " bytes"));
        } else if (type == PtLoad) {
            mappings_.push_back(mapping);
        } else if (type == PtInterp && elf_.interpreter.empty()) {
            elf_.interpreter = reader_.text(mapping.extent, 0, "an interpreter's name");
        } else if (type == PtDynamic) {
            dynamic_ = mapping;
            elf_.isDynamic = true;
        }
    }

    std::uint64_t offsetOf(std::uint64_t address, std::string_view what) {
        for (const auto& mapping : mappings_)
            if (address >= mapping.address && address - mapping.address < mapping.extent.size)
                return mapping.extent.offset + (address - mapping.address);
        reader_.fail(cat("is corrupt: no segment holds ", what));
        return 0;
    }

    std::uint64_t value(Tag tag) const { return tags_.value(tag); }
    std::uint64_t tableAt(Tag tag, std::string_view what) { return value(tag) == 0 ? 0 : offsetOf(value(tag), what); }

    std::string name(std::uint64_t at) { return reader_.text(elf_.tables.strings, at, "a name"); }

    void readTags() {
        const auto size = std::min<std::uint64_t>(dynamic_.extent.size, maxDynamicSection);
        const Record table =
            reader_.read(offsetOf(dynamic_.address, "its dynamic section"), size, "its dynamic section");
        for (std::size_t at = 0; table.number(at, word_) != DtNull; at += 2 * word_) {
            const std::uint64_t tag = table.number(at, word_);
            if (tag == DtNeeded || tag == DtFilter)
                needs_.push_back(table.number(at + word_, word_));
            else
                tags_.set(tag, table.number(at + word_, word_));
        }
        if (needs_.size() > Elf::maxNeeds)
            reader_.fail(cat("needs more than ", Elf::maxNeeds, " libraries"));
    }

    void addRelocations(Tag table, Tag size, std::uint64_t skipped, std::size_t entrySize) {
        if (skipped >= value(size) / entrySize)
            return;
        const Extent rest{tableAt(table, "its relocations") + skipped * entrySize, value(size) - skipped * entrySize};
        elf_.tables.relocations.push_back({rest, entrySize});
    }

    void findTables() {
        ElfTables& tables = elf_.tables;
        tables.strings.offset = tableAt(DtStrTab, "its string table");
        tables.strings.size = std::min(value(DtStrSize), reader_.size() - tables.strings.offset);
        tables.symbols = tableAt(DtSymTab, "its symbol table");
        tables.gnuHash = tableAt(DtGnuHash, "its hash table");
        tables.oldHash = tables.gnuHash != 0 ? 0 : tableAt(DtHash, "its hash table");
        tables.symbolVersions = tableAt(DtVerSym, "its symbol versions");
        addRelocations(DtRela, DtRelaSize, value(DtRelaCount), 3 * word_);
        addRelocations(DtRel, DtRelSize, value(DtRelCount), 2 * word_);
        addRelocations(DtJmpRel, DtPltRelSize, 0, (value(DtPltRel) == DtRela ? 3 : 2) * word_);
    }

    std::optional<std::string> searchPath(Tag tag) {
        if (!tags_.contains(tag))
            return std::nullopt;
        std::string text = reader_.text(elf_.tables.strings, value(tag), "a search path", maxSearchPath);
        if (static_cast<std::size_t>(std::count(text.begin(), text.end(), ':')) >= Elf::maxSearchFolders)
            reader_.fail(cat("has a search path of more than ", Elf::maxSearchFolders, " folders"));
        return text;
    }

    void readNames() {
        elf_.needs.reserve(needs_.size());
        for (const auto at : needs_)
            elf_.needs.push_back(name(at));
        if (tags_.contains(DtSoname))
            elf_.soname = name(value(DtSoname));
        elf_.rpath = searchPath(DtRpath);
        elf_.runpath = searchPath(DtRunpath);
    }

    /// Version records are chained by offsets from one to the next. Zero ends the walk.
    std::uint64_t nextVersion(std::uint64_t at, std::uint32_t step) {
        if (elf_.versionNeeds.size() + elf_.versions.size() > Elf::maxVersions)
            reader_.fail(cat("has more than ", Elf::maxVersions, " symbol versions"));
        return step == 0 || !reader_.ok() ? 0 : at + step;
    }

    void readVersionNeeds() {
        constexpr std::string_view what = "the versions that it needs";
        for (std::uint64_t at = tableAt(DtVerNeed, what); at != 0;) {
            const Record group = reader_.read(at, 16, what);
            const std::string file = name(group.u32(4));
            for (std::uint64_t entryAt = at + group.u32(8); entryAt != 0;) {
                const Record entry = reader_.read(entryAt, 16, what);
                const auto index = static_cast<std::uint16_t>(entry.u16(6) & 0x7fff);
                elf_.versionNeeds.push_back({file, name(entry.u32(8)), index, (entry.u16(4) & 2) != 0});
                entryAt = nextVersion(entryAt, entry.u32(12));
            }
            at = nextVersion(at, group.u32(12));
        }
    }

    void readVersions() {
        constexpr std::string_view what = "the versions that it defines";
        for (std::uint64_t at = tableAt(DtVerDef, what); at != 0;) {
            const Record entry = reader_.read(at, 20, what);
            const auto index = static_cast<std::uint16_t>(entry.u16(4) & 0x7fff);
            const std::uint32_t nameAt = reader_.read(at + entry.u32(12), 4, what).u32(0);
            elf_.versions.push_back({name(nameAt), index, (entry.u16(2) & 1) != 0});
            at = nextVersion(at, entry.u32(16));
        }
    }

    void readFlags() {
        const std::uint64_t flags = value(DtFlags1);
        elf_.bindsNow = tags_.contains(DtBindNow) || (value(DtFlags) & DfBindNow) != 0 || (flags & Df1Now) != 0;
        elf_.isMarkedPie = (flags & Df1Pie) != 0;
        elf_.avoidsSystemFolders = (flags & Df1NoDefLib) != 0;
        elf_.refusesDlopen = (flags & Df1NoOpen) != 0;
    }

    BinaryKind kind() const {
        if (elf_.header.type != ElfHeader::Shared)
            return elf_.header.type == ElfHeader::Executable ? BinaryKind::Program : BinaryKind::Object;
        // Older linkers leave a PIE unmarked. Some libraries, libc for one, name an interpreter too.
        const bool isProgram = elf_.isMarkedPie || (!elf_.interpreter.empty() && tags_.contains(DtDebug));
        return isProgram ? BinaryKind::Program : BinaryKind::Library;
    }

    ByteReader& reader_;
    std::size_t word_;
    Elf elf_;
    std::vector<Mapping> mappings_;
    Mapping dynamic_;
    Tags tags_;
    std::vector<std::uint64_t> needs_;
};

} // namespace

std::span<const ElfMachine> elfMachines() {
    return machines;
}

const ElfMachine& ElfHeader::machine() const {
    static constexpr ElfMachine unknown;
    for (const auto& known : machines)
        if (known.number == machineNumber && known.is64 == is64 && known.isBigEndian == isBigEndian)
            return known;
    return unknown;
}

std::string ElfHeader::architecture() const {
    if (!machine().name.empty())
        return std::string(machine().name);
    return cat(is64 ? 64 : 32, isBigEndian ? "-bit big-endian" : "-bit", " ELF machine ", machineNumber);
}

Result<ElfHeader> readElfHeader(ByteReader& reader) {
    const Record identity = reader.read(0, 16, "its ELF header");
    ElfHeader header{.is64 = identity.u8(4) == 2, .isBigEndian = identity.u8(5) == 2, .osAbi = identity.u8(7)};
    if ((!header.is64 && identity.u8(4) != 1) || (!header.isBigEndian && identity.u8(5) != 1))
        reader.fail("is corrupt: its ELF header has an unknown class or byte order");
    reader.setBigEndian(header.isBigEndian);
    const std::size_t word = header.wordSize();
    const Record fields = reader.read(0, 40 + 3 * word, "its ELF header");
    header.type = fields.u16(16);
    header.machineNumber = fields.u16(18);
    header.segments = {fields.number(24 + word, word), fields.u16(32 + 3 * word) * segmentSize(header)};
    header.sectionsOffset = fields.number(24 + 2 * word, word);
    header.sectionCount = fields.u16(36 + 3 * word);
    header.sectionNamesIndex = fields.u16(38 + 3 * word);
    if (header.segments.size != 0 && fields.u16(30 + 3 * word) != segmentSize(header))
        reader.fail("is corrupt: its program headers have the wrong size");
    return reader.finish(header);
}

Result<Elf> readElf(ByteReader& reader, const ElfHeader& header) {
    return ElfParser(reader, header).parse();
}

std::optional<Extent> findElfSection(ByteReader& reader, const ElfHeader& header, std::string_view name) {
    constexpr std::uint32_t noBits = 8;
    if (header.sectionsOffset == 0)
        return std::nullopt;
    const std::size_t word = header.wordSize();
    const std::size_t entrySize = 16 + 6 * word;
    // Numbers too large for the ELF header are kept in the first section header.
    const Record first = reader.read(header.sectionsOffset, entrySize, "its section headers");
    const std::uint64_t count = header.sectionCount != 0 ? header.sectionCount : first.number(8 + 3 * word, word);
    const std::uint64_t namesIndex =
        header.sectionNamesIndex != 0xffff ? header.sectionNamesIndex : first.u32(8 + 4 * word);
    if (count > maxSections)
        reader.fail(cat("has more than ", maxSections, " sections"));
    const Record table = reader.read(header.sectionsOffset, count * entrySize, "its section headers");
    const auto extentAt = [&](std::uint64_t at) {
        return Extent{table.number(at + 8 + 2 * word, word), table.number(at + 8 + 3 * word, word)};
    };
    const Extent namesExtent = extentAt(namesIndex * entrySize);
    const Record names = reader.read(namesExtent.offset, namesExtent.size, "its section names");
    for (std::size_t at = 0; at < table.size(); at += entrySize)
        if (names.text(table.u32(at), name.size() + 1) == name && table.u32(at + 4) != noBits)
            return extentAt(at);
    return std::nullopt;
}

} // namespace cudiag
