/* Preloaded, this offers a device for each letter of $DEVICES: G is a GPU, g one that flushes subnormals, and C a CPU.
 * It prints the place of the one that is opened, and then fails. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define REAL(function) (__extension__(__typeof__(function) *) dlsym(RTLD_NEXT, #function))

static cl_device_id real_device;

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type device_type, cl_uint num_entries, cl_device_id *devices,
                      cl_uint *num_devices) {
    *num_devices = 0;
    if (device_type == CL_DEVICE_TYPE_ACCELERATOR ||
        REAL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_CPU, 1, &real_device, NULL) != CL_SUCCESS)
        return CL_DEVICE_NOT_FOUND;
    for (char *letter = getenv("DEVICES"); letter && *letter && *num_devices < num_entries; letter++)
        if ((*letter == 'C') == (device_type == CL_DEVICE_TYPE_CPU))
            devices[(*num_devices)++] = (cl_device_id)letter;
    return *num_devices > 0 ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size, void *param_value,
                       size_t *param_value_size_ret) {
    cl_int result = REAL(clGetDeviceInfo)(real_device, param_name, param_value_size, param_value, param_value_size_ret);
    if (param_name == CL_DEVICE_SINGLE_FP_CONFIG && *(const char *)device == 'g')
        *(cl_device_fp_config *)param_value &= ~CL_FP_DENORM;
    return result;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint num_devices, const cl_device_id *devices,
                           void (*pfn_notify)(const char *, const void *, size_t, void *), void *user_data,
                           cl_int *errcode_ret) {
    (void)properties, (void)num_devices, (void)pfn_notify, (void)user_data;
    printf("opened %td\n", (const char *)*devices - getenv("DEVICES"));
    fflush(stdout);
    *errcode_ret = CL_DEVICE_NOT_AVAILABLE;
    return NULL;
}
