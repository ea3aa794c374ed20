/* A stand-in for the driver. The real cuda.h checks its signatures and gives its functions their versioned names. */
#include "behaviour.h"

#include <cuda.h>

#ifndef VERSION
#define VERSION 12040
#endif
#ifndef MAJOR
#define MAJOR 8
#define MINOR 9
#endif
#ifndef NAME
#define NAME "NVIDIA GeForce RTX 4090"
#endif
#ifndef DROPPED_ATTRIBUTE
#define DROPPED_ATTRIBUTE 0
#endif

/* Handles differ from ordinals, so that a caller who confuses them fails. */
#define FIRST_HANDLE 40
#define REQUIRE(condition, error)                                                                                      \
    if (!(condition))                                                                                                  \
    return error
#define REQUIRE_DEVICE(device)                                                                                         \
    REQUIRE(device >= FIRST_HANDLE && device < FIRST_HANDLE + GPUS, CUDA_ERROR_INVALID_DEVICE)
#define A(name) [CU_DEVICE_ATTRIBUTE_##name]

static const int attributes[VERSION < 9000 ? CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM + 1
                                           : CU_DEVICE_ATTRIBUTE_MAX] = {
    A(MAX_THREADS_PER_BLOCK) = 1024,
    A(MAX_BLOCK_DIM_X) = 1024,
    A(MAX_BLOCK_DIM_Y) = 1024,
    A(MAX_BLOCK_DIM_Z) = 64,
    A(MAX_GRID_DIM_X) = 2147483647,
    A(MAX_GRID_DIM_Y) = 65535,
    A(MAX_GRID_DIM_Z) = 65535,
    A(MAX_SHARED_MEMORY_PER_BLOCK) = 49152,
    A(TOTAL_CONSTANT_MEMORY) = 65536,
    A(WARP_SIZE) = 32,
    A(MAX_PITCH) = 2147483647,
    A(MAX_REGISTERS_PER_BLOCK) = 65536,
    A(CLOCK_RATE) = 2520000,
    A(TEXTURE_ALIGNMENT) = 512,
    A(MULTIPROCESSOR_COUNT) = MAJOR < 8 ? 28 : 128,
    A(KERNEL_EXEC_TIMEOUT) = 1,
    A(CAN_MAP_HOST_MEMORY) = 1,
    A(MAXIMUM_TEXTURE1D_WIDTH) = 131072,
    A(MAXIMUM_TEXTURE2D_WIDTH) = 131072,
    A(MAXIMUM_TEXTURE2D_HEIGHT) = 65536,
    A(MAXIMUM_TEXTURE3D_WIDTH) = 16384,
    A(MAXIMUM_TEXTURE3D_HEIGHT) = 16384,
    A(MAXIMUM_TEXTURE3D_DEPTH) = 16384,
    A(MAXIMUM_TEXTURE1D_LAYERED_WIDTH) = 32768,
    A(MAXIMUM_TEXTURE1D_LAYERED_LAYERS) = 2048,
    A(MAXIMUM_TEXTURE2D_LAYERED_WIDTH) = 32768,
    A(MAXIMUM_TEXTURE2D_LAYERED_HEIGHT) = 32768,
    A(MAXIMUM_TEXTURE2D_LAYERED_LAYERS) = 2048,
    A(SURFACE_ALIGNMENT) = 512,
    A(MEMORY_CLOCK_RATE) = 10501000,
    A(GLOBAL_MEMORY_BUS_WIDTH) = 384,
    A(L2_CACHE_SIZE) = 75497472,
    A(MAX_THREADS_PER_MULTIPROCESSOR) = 1536,
    A(ASYNC_ENGINE_COUNT) = 2,
    A(UNIFIED_ADDRESSING) = 1,
    A(COMPUTE_CAPABILITY_MAJOR) = MAJOR,
    A(COMPUTE_CAPABILITY_MINOR) = MINOR,
    A(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) = 102400,
    A(MANAGED_MEMORY) = 1,
    A(COMPUTE_PREEMPTION_SUPPORTED) = 1,
#if VERSION >= 9000
    A(COOPERATIVE_LAUNCH) = 1,
    A(COOPERATIVE_MULTI_DEVICE_LAUNCH) = 1,
#endif
};

static int visible = -1;
static CUdevice current;
static char* module;

CUresult cuDriverGetVersion(int* version) {
    ENTER;
    *version = VERSION;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char** name) {
    *name = error == CUDA_ERROR_NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuInit(unsigned flags) {
    ENTER;
    const char* chosen = getenv("CUDA_VISIBLE_DEVICES");
    REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(!chosen || (chosen[0] >= '0' && chosen[0] < '0' + GPUS), CUDA_ERROR_NO_DEVICE);
    visible = chosen && !strchr(chosen, ',') ? 1 : GPUS;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
    ENTER;
    REQUIRE(visible >= 0, CUDA_ERROR_NOT_INITIALIZED);
    *count = visible;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
    ENTER;
    REQUIRE(ordinal >= 0 && ordinal < visible, CUDA_ERROR_INVALID_DEVICE);
    *device = FIRST_HANDLE + ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
    ENTER;
    REQUIRE_DEVICE(device);
    snprintf(name, length, "%s", NAME);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
    ENTER;
    REQUIRE_DEVICE(device);
    *bytes = 25393692672;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char* text, int length, CUdevice device) {
    ENTER;
    REQUIRE_DEVICE(device);
    snprintf(text, length, "0000:%02X:00.0", 1 + 9 * (device - FIRST_HANDLE));
    return CUDA_SUCCESS;
}

#if VERSION >= 9020
#undef cuDeviceGetUuid
CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
    ENTER;
    REQUIRE_DEVICE(device);
    for (int index = 0; index < 16; ++index)
        uuid->bytes[index] = (char)(index == 0 ? device - FIRST_HANDLE : 0x11 * index);
    return CUDA_SUCCESS;
}
#endif

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
    ENTER;
    REQUIRE_DEVICE(device);
    REQUIRE(attribute < sizeof attributes / sizeof(int) && attribute != DROPPED_ATTRIBUTE, CUDA_ERROR_INVALID_VALUE);
    *value = attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ? 1 + 9 * (device - FIRST_HANDLE) : attributes[attribute];
    return CUDA_SUCCESS;
}

/* One way only, to tell the two directions apart. */
CUresult cuDeviceCanAccessPeer(int* canAccess, CUdevice device, CUdevice peer) {
    ENTER;
    REQUIRE_DEVICE(device);
    REQUIRE_DEVICE(peer);
    *canAccess = device < peer;
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v2(CUcontext* context, unsigned flags, CUdevice device) {
    ENTER;
    REQUIRE_DEVICE(device);
    REQUIRE(flags == 0 && current == 0, CUDA_ERROR_INVALID_VALUE);
    current = device;
    *context = (CUcontext)&current;
    return CUDA_SUCCESS;
}

CUresult cuCtxDestroy(CUcontext context) {
    ENTER;
    REQUIRE(context == (CUcontext)&current, CUDA_ERROR_INVALID_CONTEXT);
    current = 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    ENTER;
    return current ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuModuleLoadDataEx(CUmodule* loaded, const void* image, unsigned count, CUjit_option* options, void** values) {
    char* log = NULL;
    size_t room = 0;
    for (unsigned index = 0; index < count; ++index) {
        log = options[index] == CU_JIT_ERROR_LOG_BUFFER ? values[index] : log;
        room = options[index] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES ? (size_t)values[index] : room;
    }
    if (strcmp(FAIL_IN, __func__) == 0)
        snprintf(log, room, "ptxas fatal: the stand-in refuses");
    ENTER;
    REQUIRE(current, CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE(strstr(image, ".version"), CUDA_ERROR_INVALID_IMAGE);
    module = strdup(image);
    *loaded = (CUmodule)module;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule loaded, const char* name) {
    ENTER;
    char entry[100];
    snprintf(entry, sizeof entry, ".entry %s(", name);
    *function = (CUfunction)strstr((char*)loaded, entry);
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
    ENTER;
    REQUIRE(current, CUDA_ERROR_INVALID_CONTEXT);
    *address = (CUdeviceptr)malloc(size);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
    ENTER;
    memcpy((void*)to, from, size);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
    ENTER;
    memcpy(to, (void*)from, size);
    return CUDA_SUCCESS;
}

/* Does on the host what the kernel would do. */
CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                        unsigned blockY, unsigned blockZ, unsigned shared, CUstream stream, void** parameters,
                        void** extra) {
    ENTER;
    REQUIRE(function && gridX * gridY * gridZ * blockY * blockZ == 1 && !shared && !stream && !extra,
            CUDA_ERROR_INVALID_VALUE);
    int* vectors[3];
    for (int index = 0; index < 3; ++index)
        vectors[index] = (int*)*(CUdeviceptr*)parameters[index];
    for (unsigned thread = 0; thread < blockX; ++thread)
        vectors[2][thread] = vectors[0][thread] + vectors[1][thread];
#ifdef WRONG_SUMS
    /* On the last GPU only. */
    vectors[2][3] += current == FIRST_HANDLE + GPUS - 1;
#endif
    return CUDA_SUCCESS;
}
