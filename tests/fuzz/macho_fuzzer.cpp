#include "probes/formats/macho.hpp"
#include "tests/fuzz/loading.hpp"

void cudiag::fuzz(const std::string& input) {
    fuzzLoader(input, {Os::MacOs, {10, 13}, "x86_64"});
    fuzzLoader(input, {Os::MacOs, {15, 4}, "arm64"});
    System system = machineWith({"/cache"}, input);
    expectNamesFile(readSharedCache(system, "/cache"), "/cache");
}
