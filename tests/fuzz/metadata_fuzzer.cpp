#include "probes/formats/requirement.hpp"
#include "probes/formats/settings.hpp"
#include "tests/fuzz/fuzzer.hpp"

/// The input is read as each small text format in turn: METADATA, RECORD, one requirement, pyvenv.cfg and a header.
void cudiag::fuzz(const std::string& input) {
    auto requirements = requirementsIn(input);
    requirements.push_back(parseRequirement(input));
    for (const auto& requirement : requirements) {
        expect(normalPackageName(requirement.name) == requirement.name, "a requirement's name is normalised");
        satisfies("2.5.1+cu124", requirement.specifier);
        satisfies(requirement.name, ">=2.4,!=2.5.*");
        markerHolds(requirement.marker, {{"python_version", "3.11"}, {"sys_platform", "linux"}});
    }
    for (const auto& file : librariesInRecord(input))
        expect(!file.path.empty(), "a recorded library has a path");
    parseSettings(input);
    definedVersion(input, {"MAJOR", "MINOR"});
}
