#pragma once

#include <array>
#include <cstddef>
#include <string_view>

// The few parts of cuda.h, nvml.h and nvrtc.h that the worker uses, so that it builds without the CUDA Toolkit.
// tests/e2e/test_nvidia_api.py holds each line that names something of NVIDIA's against those headers.
namespace cudiag::worker {

/// A function that returns a status code, under the exact name that the library exports.
template <class... Parameters>
struct Entry {
    const char* name;
};

using Handle = void*;
using Address = unsigned long long;

struct Uuid {
    std::array<unsigned char, 16> bytes;
};

constexpr Entry<int*> driverGetVersion{"cuDriverGetVersion"};
constexpr Entry<unsigned> driverInit{"cuInit"};
constexpr Entry<int, const char**> getErrorName{"cuGetErrorName"};
constexpr Entry<int, const char**> getErrorString{"cuGetErrorString"};
constexpr Entry<int*> deviceGetCount{"cuDeviceGetCount"};
constexpr Entry<int*, int> deviceGet{"cuDeviceGet"};
constexpr Entry<char*, int, int> deviceGetName{"cuDeviceGetName"};
constexpr Entry<char*, int, int> deviceGetBusId{"cuDeviceGetPCIBusId"};
// Unlike _v2, this gives the UUID of the GPU and not of a MIG instance.
constexpr Entry<Uuid*, int> deviceGetUuid{"cuDeviceGetUuid"};
constexpr Entry<std::size_t*, int> deviceTotalMemory{"cuDeviceTotalMem_v2"};
constexpr Entry<int*, int, int> deviceGetAttribute{"cuDeviceGetAttribute"};
constexpr Entry<int*, int, int> deviceCanAccessPeer{"cuDeviceCanAccessPeer"};
constexpr Entry<Handle*, unsigned, int> contextCreate{"cuCtxCreate_v2"};
constexpr Entry<Handle> contextDestroy{"cuCtxDestroy_v2"};
constexpr Entry<> contextSynchronize{"cuCtxSynchronize"};
constexpr Entry<Handle*, const void*, unsigned, int*, void**> moduleLoad{"cuModuleLoadDataEx"};
constexpr Entry<Handle*, Handle, const char*> moduleGetFunction{"cuModuleGetFunction"};
constexpr Entry<Address*, std::size_t> memoryAllocate{"cuMemAlloc_v2"};
constexpr Entry<Address, const void*, std::size_t> copyToDevice{"cuMemcpyHtoD_v2"};
constexpr Entry<void*, Address, std::size_t> copyToHost{"cuMemcpyDtoH_v2"};
constexpr Entry<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**, void**>
    launchKernel{"cuLaunchKernel"};

constexpr int jitErrorLog = 5;     // CU_JIT_ERROR_LOG_BUFFER
constexpr int jitErrorLogSize = 6; // CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES

constexpr int cudaOutOfMemory = 2;          // CUDA_ERROR_OUT_OF_MEMORY
constexpr int cudaStubLibrary = 34;         // CUDA_ERROR_STUB_LIBRARY
constexpr int cudaDeviceUnavailable = 46;   // CUDA_ERROR_DEVICE_UNAVAILABLE
constexpr int cudaNoDevice = 100;           // CUDA_ERROR_NO_DEVICE
constexpr int cudaInvalidDevice = 101;      // CUDA_ERROR_INVALID_DEVICE
constexpr int cudaNotLicensed = 102;        // CUDA_ERROR_DEVICE_NOT_LICENSED
constexpr int cudaNoJitCompiler = 221;      // CUDA_ERROR_JIT_COMPILER_NOT_FOUND
constexpr int cudaJitDisabled = 223;        // CUDA_ERROR_JIT_COMPILATION_DISABLED
constexpr int cudaOperatingSystem = 304;    // CUDA_ERROR_OPERATING_SYSTEM
constexpr int cudaSystemNotReady = 802;     // CUDA_ERROR_SYSTEM_NOT_READY
constexpr int cudaDriverMismatch = 803;     // CUDA_ERROR_SYSTEM_DRIVER_MISMATCH
constexpr int cudaCompatNotSupported = 804; // CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE
constexpr int cudaMpsUnreachable = 805;     // CUDA_ERROR_MPS_CONNECTION_FAILED
constexpr int cudaUnknown = 999;            // CUDA_ERROR_UNKNOWN

constexpr int capabilityMajor = 75; // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
constexpr int capabilityMinor = 76; // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR

/// The attributes that are asked for: each one's `number`, and its `name` in cuda.h without the prefix.
constexpr std::string_view attributeTable = "probes/worker/attributes.tsv";

/// The older nvmlPciInfo_t is shorter and starts the same.
struct PciInfo {
    std::array<char, 16> shortBusId;
    unsigned domain;
    unsigned bus;
    unsigned device;
    unsigned deviceId;
    unsigned subsystemId;
    std::array<char, 32> busId;
};

struct MemoryInfo {
    unsigned long long total;
    unsigned long long free;
    unsigned long long used;
};

struct OldProcessInfo {
    unsigned pid;
    unsigned long long usedMemory;
};

struct ProcessInfo {
    unsigned pid;
    unsigned long long usedMemory;
    unsigned gpuInstance;
    unsigned computeInstance;
};

constexpr Entry<> managementInit{"nvmlInit_v2"};
constexpr Entry<char*, unsigned> managementGetVersion{"nvmlSystemGetDriverVersion"};
constexpr Entry<unsigned*> gpuGetCount{"nvmlDeviceGetCount_v2"};
constexpr Entry<unsigned, Handle*> gpuGet{"nvmlDeviceGetHandleByIndex_v2"};
constexpr Entry<Handle, char*, unsigned> gpuGetName{"nvmlDeviceGetName"};
constexpr Entry<Handle, char*, unsigned> gpuGetUuid{"nvmlDeviceGetUUID"};
constexpr Entry<Handle, PciInfo*> gpuGetPciInfo{"nvmlDeviceGetPciInfo_v3"};
constexpr Entry<Handle, PciInfo*> gpuGetOldPciInfo{"nvmlDeviceGetPciInfo_v2"};
constexpr Entry<Handle, MemoryInfo*> gpuGetMemory{"nvmlDeviceGetMemoryInfo"};
constexpr Entry<Handle, int*> gpuGetComputeMode{"nvmlDeviceGetComputeMode"};
constexpr Entry<Handle, unsigned*, unsigned*> gpuGetMigMode{"nvmlDeviceGetMigMode"};
constexpr Entry<Handle, unsigned*> gpuGetMigCapacity{"nvmlDeviceGetMaxMigDeviceCount"};
constexpr Entry<Handle, unsigned, Handle*> gpuGetMigInstance{"nvmlDeviceGetMigDeviceHandleByIndex"};
constexpr Entry<Handle, unsigned*, unsigned*, unsigned*, unsigned*> gpuGetRemappedRows{"nvmlDeviceGetRemappedRows"};
constexpr Entry<Handle, unsigned*, ProcessInfo*> gpuGetProcesses{"nvmlDeviceGetComputeRunningProcesses_v2"};
constexpr Entry<Handle, unsigned*, OldProcessInfo*> gpuGetOldProcesses{"nvmlDeviceGetComputeRunningProcesses"};

constexpr int nvmlNoPermission = 4;     // NVML_ERROR_NO_PERMISSION
constexpr int nvmlTooSmall = 7;         // NVML_ERROR_INSUFFICIENT_SIZE
constexpr int nvmlDriverNotLoaded = 9;  // NVML_ERROR_DRIVER_NOT_LOADED
constexpr int nvmlGpuIsLost = 15;       // NVML_ERROR_GPU_IS_LOST
constexpr int nvmlVersionMismatch = 18; // NVML_ERROR_LIB_RM_VERSION_MISMATCH
constexpr int modeExclusiveThread = 1;  // NVML_COMPUTEMODE_EXCLUSIVE_THREAD
constexpr int modeProhibited = 2;       // NVML_COMPUTEMODE_PROHIBITED
constexpr int modeExclusiveProcess = 3; // NVML_COMPUTEMODE_EXCLUSIVE_PROCESS
constexpr int migEnabled = 1;           // NVML_DEVICE_MIG_ENABLE

constexpr Entry<int*, int*> compilerGetVersion{"nvrtcVersion"};
constexpr Entry<Handle*, const char*, const char*, int, const char* const*, const char* const*> programCreate{
    "nvrtcCreateProgram"};
constexpr Entry<Handle, int, const char* const*> programCompile{"nvrtcCompileProgram"};
constexpr Entry<Handle, std::size_t*> programGetCodeSize{"nvrtcGetPTXSize"};
constexpr Entry<Handle, std::size_t*> programGetLogSize{"nvrtcGetProgramLogSize"};
constexpr Entry<Handle, char*> programGetLog{"nvrtcGetProgramLog"};

constexpr int nvrtcInvalidOption = 5; // NVRTC_ERROR_INVALID_OPTION

} // namespace cudiag::worker
