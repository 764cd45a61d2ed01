/* Preloaded, this makes an OpenCL device as modest as the specification allows: its groups are narrow, and its floats
 * lack the bits of $LACKING. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdlib.h>

enum { WIDTH = 16 };

#define REAL(function) (__extension__(__typeof__(function) *) dlsym(RTLD_NEXT, #function))

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size, void *param_value,
                       size_t *param_value_size_ret) {
    cl_int result = REAL(clGetDeviceInfo)(device, param_name, param_value_size, param_value, param_value_size_ret);
    const char *lacking = getenv("LACKING");
    if (param_value && param_name == CL_DEVICE_MAX_WORK_ITEM_SIZES)
        *(size_t *)param_value = WIDTH;
    if (param_value && param_name == CL_DEVICE_SINGLE_FP_CONFIG && lacking)
        *(cl_device_fp_config *)param_value &= ~strtoull(lacking, NULL, 10);
    return result;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event) {
    if (local_work_size[0] > WIDTH)
        return CL_INVALID_WORK_ITEM_SIZE;
    return REAL(clEnqueueNDRangeKernel)(command_queue, kernel, work_dim, global_work_offset, global_work_size,
                                        local_work_size, num_events_in_wait_list, event_wait_list, event);
}
