#pragma once

#include "probes/formats/elf.hpp"

namespace cudiag {

/// A symbol, not weak, that a file expects another to define.
struct Import {
    std::string name;
    std::uint32_t hash = 0;
    std::uint32_t index = 0;
    const VersionNeed* version = nullptr;

    static Import named(std::string name);
};

enum class SymbolUse {
    None, ///< No relocation names it, so the loader never looks for it.
    Call, ///< Only through the PLT, which may be bound at the first call.
    Load,
    Copy, ///< A program's own copy of a library's variable.
};

/// The dynamic symbols of one file. Each table is read when, and as far as, it is needed.
class ElfSymbols {
public:
    /// Large blocks, and room for all of a big library's tables.
    static constexpr ByteReader::Caching caching{16384, 8192};

    /// `elf` must outlive this.
    ElfSymbols(ByteReader reader, const Elf& elf) : reader_(std::move(reader)), elf_(elf) {}

    const std::vector<Import>& imports();
    bool defines(const Import& wanted);
    bool exportsNothing();
    SymbolUse useOf(const Import& wanted);

    /// Fails if a table that was needed is corrupt. The answers given mean nothing then.
    Status status() const { return reader_.finish(Done{}); }
    void close() { reader_.close(); }

private:
    struct Symbol {
        std::uint32_t nameAt = 0;
        bool isDefined = false;
        bool isLocal = false;
        bool isWeak = false;
    };

    struct HashTable {
        std::vector<std::uint64_t> filter;
        std::uint32_t filterShift = 0;
        std::uint32_t bucketCount = 0;
        std::uint32_t firstHashed = 0; ///< Undefined symbols come before it.
        std::uint64_t buckets = 0;
        std::uint64_t chains = 0;
    };

    const HashTable& hashTable();
    HashTable readGnuHash();
    HashTable readOldHash();
    const std::map<std::uint32_t, SymbolUse>& uses();
    void readUses(const RelocationTable& table, std::map<std::uint32_t, SymbolUse>& found);
    void addImport(std::uint32_t index, bool isCopy);
    std::uint32_t hashWord(std::uint64_t table, std::uint64_t index);
    Symbol symbolAt(std::uint32_t index);
    std::uint16_t versionAt(std::uint32_t index);
    bool inGnuChain(const Import& wanted);
    bool inOldChain(const Import& wanted);
    bool satisfies(std::uint32_t index, const Import& wanted);
    bool hasVersion(std::uint32_t index, const VersionNeed* wanted);

    ByteReader reader_;
    const Elf& elf_;
    std::optional<HashTable> hashTable_;
    std::optional<std::vector<Import>> imports_;
    std::optional<std::map<std::uint32_t, SymbolUse>> uses_;
    std::size_t nameBytes_ = 0;
};

} // namespace cudiag
