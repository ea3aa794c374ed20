#include "probes/base/path.hpp"
#include "probes/checks/advice_paths.hpp"
#include "probes/checks/advice_python.hpp"
#include "probes/checks/advice_system.hpp"
#include "probes/checks/library_causes.hpp"
#include "probes/checks/stack.hpp"
#include "probes/compat/libraries.hpp"

#include <algorithm>

namespace cudiag {
namespace {

void cpuOnlyBuild(const Facts& facts, Verdict& verdict) {
    if (facts.hardware.hasNoGpu() && !facts.surroundings.scheduler)
        return verdict.skip("there is no NVIDIA GPU");
    const bool hasGpu = !facts.hardware.gpus.empty() || (facts.host.isWsl && systemDriverLibrary(facts) != nullptr);
    for (const auto& target : facts.targets) {
        const bool anyUsesCuda =
            std::any_of(target.loads.begin(), target.loads.end(), [](const Load& load) { return load.usesCuda; });
        for (const auto& load : target.loads) {
            if (!load.framework || load.framework->usesCuda)
                continue;
            const Framework& framework = *load.framework;
            // Beside a framework that has CUDA, one without it may be wanted so.
            const bool isTheProblem = target.isNamed && hasGpu && (!anyUsesCuda || !framework.hiddenCopies.empty()) &&
                                      (!framework.hasTrait("cpu-is-usual") || target.loads.size() == 1);
            const bool isConflicted =
                std::any_of(target.packages.conflicts.begin(), target.packages.conflicts.end(),
                            [&](const PackageConflict& conflict) {
                                return conflict.first == framework.package || conflict.second == framework.package;
                            });
            const Severity severity = isTheProblem || (isConflicted && hasGpu) ? Severity::Error
                                      : framework.hasTrait("cpu-is-usual")     ? Severity::Note
                                                                               : Severity::Warning;
            Finding& finding =
                verdict.add(target, severity, framework.name(),
                            cat(framework.text(), " is built without CUDA, so it cannot use ",
                                facts.hardware.gpus.empty() ? "a GPU" : "your " + describeGpus(usableGpus(facts))),
                            {concern::cuda, concernOf(framework)});
            finding.evidence = {framework.buildFile.empty()
                                    ? Evidence{cat(framework.folder(), " has no CUDA part"), framework.folder()}
                                    : Evidence{framework.buildFile + " names no CUDA version", framework.buildFile}};
            finding.fixes = {installFitBuild(facts, target, framework)};
        }
    }
}

/// The cuDNN that the framework's own metadata asks for, else the one of the tables.
std::optional<Version> cudnnNeededBy(const Target& target, const Framework& framework) {
    if (const Package* package = target.packages.named(framework.package))
        for (const auto& requirement : package->requirements)
            if (requirement.name.starts_with("nvidia-cudnn") && requirement.specifier.starts_with("=="))
                return Version::parse(requirement.specifier.substr(2));
    return framework.hasTrait("cudnn-floor") ? framework.cudnn : std::nullopt;
}

/// The CUDA major that a cuDNN was built for, from its wheel's name or from what it links.
std::optional<std::uint32_t> cudaMajorOf(const Load& load, const LoadedLibrary& cudnn, Os os) {
    if (const auto named = Version::parse(after(before(cudnn.package, " "), "-cu1"));
        named && contains(cudnn.package, "cudnn-cu1"))
        return 10 + named->majorNumber();
    for (const std::size_t index : cudnn.library.dependencies)
        if (const auto toolkits = toolkitsShipping(os, load.trace.libraries[index].name); !toolkits.empty())
            return toolkits[0].majorNumber();
    return std::nullopt;
}

struct CudnnFault {
    std::string what;
    const LoadedLibrary* culprit = nullptr;
    std::optional<Version> wanted;
};

CudnnFault cudnnFaultOf(const Facts& facts, const Target& target, const Load& load, const LoadedLibrary& cudnn) {
    const auto needed = load.framework ? cudnnNeededBy(target, *load.framework) : std::nullopt;
    const auto& version = cudnn.version;
    if (version && needed && version->size() > 1 && version->first(2) < needed->first(2))
        return {cat("needs cuDNN ", needed->first(2), " or later, and loads ", *version), &cudnn, needed};
    const auto built = cudaMajorOf(load, cudnn, facts.host.os);
    const auto majors = version && version->size() > 1 ? cudaMajorsOfCudnn(*version) : std::vector<std::uint32_t>{};
    const std::uint32_t major = load.cuda.value_or(Version{}).majorNumber();
    if (load.cuda &&
        (built ? *built != major : !majors.empty() && std::count(majors.begin(), majors.end(), major) == 0))
        return {cat("is built with CUDA ", major, ", and loads a cuDNN ", version.value_or(Version{}),
                    " that is for CUDA ", built.value_or(majors.empty() ? 0 : majors[0])),
                &cudnn, needed};
    for (const auto& part : load.cudaLibraries)
        if (part.role == "cuDNN part" && version && part.version && version->size() > 2 && part.version->size() > 2 &&
            part.version->first(3) != version->first(3))
            return {cat("loads cuDNN ", *version, " mixed with ", leafOf(part.library.name), " of ", *part.version),
                    part.library.variable.empty() && !cudnn.library.variable.empty() ? &cudnn : &part, version};
    return {};
}

void addCudnnFixes(const Facts& facts, const Target& target, const Load& load, const CudnnFault& fault,
                   Finding& finding) {
    const Library& library = fault.culprit->library;
    if (!library.variable.empty()) {
        finding.evidence.push_back(evidenceAt(target.context.originOf(library.variable, library.entry),
                                              cat(library.entry, " is put in ", library.variable)));
        if (target.packages.named("nvidia-cudnn*") != nullptr)
            finding.fixes.push_back(removeEntry(facts, target.context, library.variable, library.entry));
    }
    const std::string text = cat("Install cuDNN", fault.wanted ? cat(' ', fault.wanted->first(2)) : "",
                                 load.cuda ? cat(" for CUDA ", load.cuda->first(2)) : "");
    if (load.framework && load.cuda && fault.culprit->package.starts_with("nvidia-"))
        finding.fixes.push_back(
            installInto(facts, *target.python, text,
                        {cat("nvidia-cudnn-cu", load.cuda->majorNumber(),
                             fault.wanted ? cat("==", *fault.wanted, fault.wanted->size() < 4 ? ".*" : "") : "")},
                        Install::Reinstall));
    else
        finding.fixes.push_back(
            {cat(text, " in place of the one in ", parentOf(library.realPath), ", all its files together")});
}

void judgeInstalledCudnn(const Facts& facts, Verdict& verdict) {
    const Toolkit* toolkit = facts.toolkits.active();
    if (toolkit == nullptr || !toolkit->cudnn)
        return;
    const auto majors = cudaMajorsOfCudnn(toolkit->cudnn->version);
    if (majors.empty() || std::count(majors.begin(), majors.end(), toolkit->version.majorNumber()) > 0)
        return;
    Finding& finding = verdict.add(facts.build ? Severity::Error : Severity::Warning, toolkit->path,
                                   cat("cuDNN ", toolkit->cudnn->version, " was never built for the CUDA ",
                                       toolkit->version.first(2), " that it is installed in"),
                                   {concern::cuda});
    finding.evidence = {{"Its version is in " + toolkit->cudnn->path, toolkit->cudnn->path}};
    finding.fixes = {{cat("Install a cuDNN for CUDA ", toolkit->version.majorNumber())}};
}

void cudnnMismatch(const Facts& facts, Verdict& verdict) {
    for (const auto& target : facts.targets) {
        for (const auto& load : target.loads) {
            const LoadedLibrary* cudnn = load.withRole("cuDNN");
            const CudnnFault fault = cudnn != nullptr ? cudnnFaultOf(facts, target, load, *cudnn) : CudnnFault{};
            if (fault.culprit == nullptr)
                continue;
            const Library& library = fault.culprit->library;
            Finding& finding = verdict.add(target, Severity::Error, leafOf(cudnn->library.name),
                                           cat(nameOf(target, load), ' ', fault.what),
                                           {concern::cuda, concern::cudnn, concern::context, normalPath(library.path),
                                            normalPath(cudnn->library.path)});
            if (load.framework)
                finding.concerns.push_back(concernOf(*load.framework));
            finding.evidence = {{cat(leafOf(library.name), " is ", library.realPath,
                                     fault.culprit->package.empty() ? "" : ", of " + fault.culprit->package),
                                 library.realPath}};
            addCudnnFixes(facts, target, load, fault, finding);
        }
    }
    judgeInstalledCudnn(facts, verdict);
}

void jitToolchainMissing(const Facts& facts, Verdict& verdict) {
    for (const auto& target : facts.targets) {
        const auto add = [&](const std::string& what, Fix fix) {
            verdict
                .add(target, Severity::Warning, what,
                     cat("Triton, and so torch.compile, cannot build its launchers without ", what), {concern::cuda})
                .fixes = {std::move(fix)};
        };
        const std::string python =
            target.python && target.python->version ? target.python->version->first(2).text() : "3";
        if (!target.jit.hasCompiler)
            add("a C compiler", isCondaEnvironment(*target.python)
                                    ? installWithConda(*target.python, "Install one in the environment", {"c-compiler"})
                                    : installPackage(facts, "Install gcc", {"build-essential", "gcc", "gcc"}));
        if (!target.jit.hasPythonHeader)
            add("Python.h", installPackage(facts, "Install Python's headers",
                                           {cat("python", python, "-dev"), cat("python", python, "-devel"), "python"}));
        if (!target.jit.canLinkDriver)
            add("a libcuda.so to link", {"Install the driver's development package, or set TRITON_LIBCUDA_PATH to a "
                                         "folder that has libcuda.so, such as a toolkit's stubs"});
    }
}

void libdeviceMissing(const Facts& facts, Verdict& verdict) {
    for (const auto& target : facts.targets) {
        for (const auto& load : target.loads) {
            const JitTools& jit = target.jit;
            if (!load.framework || !load.usesCuda || !load.framework->hasTrait("xla") ||
                (jit.hasLibdevice && jit.hasPtxas))
                continue;
            const Framework& framework = *load.framework;
            // JAX compiles everything. TensorFlow does from 2.11, for Keras's optimizers, and can do without ptxas.
            const bool isJax = framework.name() == "jax";
            if (!isJax && framework.version < Version{2, 11})
                continue;
            const bool isFatal = isJax ? framework.version < Version{0, 8} : !jit.hasLibdevice;
            Finding& finding = verdict.add(target, isFatal ? Severity::Error : Severity::Warning, framework.name(),
                                           cat(framework.text(), " compiles kernels with XLA, which finds no ",
                                               jit.hasLibdevice ? "ptxas" : "libdevice"),
                                           {concern::cuda, concern::toolkit});
            finding.evidence = {{"It looks in " + listInWords(jit.xlaFolders)}};
            if (!jit.toolkitWithLibdevice.empty())
                finding.fixes.push_back(setVariable(facts, target.context, "XLA_FLAGS",
                                                    "--xla_gpu_cuda_data_dir=" + jit.toolkitWithLibdevice,
                                                    "Point XLA_FLAGS at " + jit.toolkitWithLibdevice));
            const std::uint32_t major = load.cuda.value_or(Version{12}).majorNumber();
            finding.fixes.push_back(
                installInto(facts, *target.python,
                            "Install NVIDIA's compiler wheel, which has both. If XLA still misses it, set "
                            "XLA_FLAGS=--xla_gpu_cuda_data_dir to its folder",
                            {major >= 13 ? "nvidia-cuda-nvcc" : cat("nvidia-cuda-nvcc-cu", major)}));
        }
    }
}

} // namespace

Checks frameworkChecks() {
    Strings ofCudnn = packageFaults();
    ofCudnn.emplace_back("macos-unsupported");
    return {
        {"cpu-only-build",
         "The framework is built without CUDA",
         "No driver or toolkit helps: the package itself has no GPU code. It is an error for a target that you name, "
         "and a warning for an environment that was found or that has another framework with CUDA.",
         "The framework's own record of its build, and its plug-in packages.",
         "Install the build that suits the GPU, the driver and the Python.",
         cpuOnlyBuild,
         {"macos-unsupported", "package-shadowed", "packages-conflict"}},
        {"cudnn-mismatch", "The cuDNN that loads does not fit",
         "It is older than the one that the framework was built with, is for another CUDA, or is mixed from two "
         "releases.",
         "The versions of the files that would load, against the framework's pin or the tables.",
         "Install the version that the finding names.", cudnnMismatch, ofCudnn},
        {"jit-toolchain-missing",
         "Triton cannot compile",
         "Triton builds a small C module at run time, so torch.compile fails while eager PyTorch works.",
         "Triton is installed, without a C compiler, Python.h, or a libcuda.so to link.",
         "Install the package that the finding names.",
         jitToolchainMissing,
         {},
         Applies::OnLinux},
        {"libdevice-missing",
         "XLA cannot find libdevice or ptxas",
         "JAX and TensorFlow compile kernels at run time with these two parts of the toolkit.",
         "XLA's own search is followed: XLA_FLAGS, NVIDIA's wheels, and the usual toolkit folders.",
         "Set XLA_FLAGS=--xla_gpu_cuda_data_dir to a toolkit, or install the compiler wheel.",
         libdeviceMissing,
         {"no-nvidia-gpu", "library-not-found#toolkit", "library-wrong-version#toolkit"},
         Applies::OnLinux},
    };
}

} // namespace cudiag
