#include "probes/formats/fatbin.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace {

/// The least Mach-O file that has the code as its section: a header, and one segment command with one section.
std::string fileAround(const std::string& code) {
    constexpr std::size_t header = 32, segment = 72, section = 80;
    std::string file(header + segment + section, '\0');
    const auto put = [&](std::size_t at, std::size_t number) {
        for (std::size_t byte = 0; byte < 4; ++byte)
            file[at + byte] = static_cast<char>(number >> 8 * byte);
    };
    put(0, 0xfeedfacf);
    put(16, 1);
    put(20, segment + section);
    put(header, 0x19);
    put(header + 4, segment + section);
    file.replace(header + segment, 11, "__nv_fatbin");
    file.replace(header + segment + 16, 9, "__NV_CUDA");
    put(header + segment + 40, code.size());
    put(header + segment + 48, file.size());
    return file + code;
}

} // namespace

void cudiag::fuzz(const std::string& input) {
    System system = machineWith({"/input"}, fileAround(input));
    expect(hasGpuCode(system, "/input") != input.empty(), "the section is found");
    const auto code = readGpuCode(system, "/input");
    expectNamesFile(code, "/input");
    for (const auto& group : code.valueOr())
        expect(group.containers > 0 && !group.targets.empty(), "no group is empty");
}
