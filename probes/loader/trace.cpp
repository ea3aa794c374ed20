#include "probes/loader/trace.hpp"

#include <algorithm>

namespace cudiag {

bool Trace::loads() const {
    const auto stopsStart = [](const Library& library) { return library.need == Need::Linked && library.failed(); };
    const auto isFatal = [&](const MissingSymbol& missing) {
        return missing.failsAtLoad && libraries[missing.neededBy].need == Need::Linked;
    };
    return std::none_of(libraries.begin(), libraries.end(), stopsStart) &&
           std::none_of(missingSymbols.begin(), missingSymbols.end(), isFatal);
}

} // namespace cudiag
