#include "probes/checks/check.hpp"

namespace cudiag {

/// Codes that only `triage` gives. They have help, and no check of the machine.
Checks logCodes() {
    return {
        {"log-harmless", "The message is harmless",
         "It looks alarming and changes nothing, like TensorFlow's notices about NUMA and factories.",
         "Only by triage, from the text.", "Ignore it, and look for another message."},
        {"log-not-set-up", "The error is the program's own",
         "CUDA is set up, and the program misuses it, as with a device-side assert or CUDA after a fork.",
         "Only by triage, from the text.", "Mend the program as the finding says."},
        {"log-from-windows", "The message comes from Windows", "cudiag does not diagnose native Windows.",
         "Only by triage, from the text.", "The finding says what the message means there."},
        {"log-not-recognised", "The text holds no known message", "None of the signatures matches it.",
         "Only by triage, from the text.", "Paste the whole output, or run cudiag check on the program."},
    };
}

} // namespace cudiag
