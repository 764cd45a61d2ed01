/* Entering and leaving the library. Equal bits need the default floating-point environment, and other code in the
 * process may have set a thread's to flush subnormals, round otherwise or trap. */
#pragma once

/* Begins each function of snn.h that computes with reals. The thread has the default environment until the end of the
 * block, and then its own again. */
#define SNN_ENTER __attribute__((cleanup(snn_leave), unused)) const int snn_outer_depth = snn_enter()

/* Begins a block that calls back, which has the caller's environment and may change it. */
#define SNN_STEP_OUT __attribute__((cleanup(snn_step_in), unused)) const int snn_inner_depth = snn_step_out()

int snn_enter(void);
void snn_leave(const int *outer_depth);
int snn_step_out(void);
void snn_step_in(const int *inner_depth);
