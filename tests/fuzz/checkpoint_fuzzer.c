/* Takes any bytes as a checkpoint of tests/checkpoints/version1.snn, whose library it is linked with. It mends their
 * checksum, or nothing would get past that. */
#include "runtime/os/crc.h"
#include "runtime/snn.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { STEPS = 14 }; /* enough for every update and delay */

static const char *save(const uint8_t *bytes, size_t size) {
    static FILE *file;
    static char path[32];
    SnnCrc crc;
    snn_start_crc(&crc);
    size -= size < sizeof crc.value ? size : sizeof crc.value;
    snn_add_to_crc(&crc, bytes, size);
    file = file ? file : tmpfile();
    if (!file || ftruncate(fileno(file), 0) != 0 || pwrite(fileno(file), bytes, size, 0) != (ssize_t)size ||
        pwrite(fileno(file), &crc.value, sizeof crc.value, (off_t)size) != sizeof crc.value)
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    return path;
}

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

/* Bytes that are added or taken out spoil every table after them, so most mutations only change a few in place. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    enum { WORD = 8, CHOICES = 16 };
    if (seed % CHOICES == 0 || size < WORD)
        return LLVMFuzzerMutate(bytes, size, room);
    LLVMFuzzerMutate(bytes + seed / CHOICES % (size / WORD) * WORD, WORD, WORD);
    return size;
}

/* What is accepted must run, or fail with a reason. Half the inputs go to a simulation that is under way. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    SnnSimulation *simulation = snn_create();
    uint8_t parity = 0;
    for (size_t index = 0; index < size; index++)
        parity ^= bytes[index] & 1;
    if (!simulation || snn_set_threads(simulation, 1) ||
        (parity && (snn_set_seed(simulation, 7) || snn_set_parameter(simulation, "gain", "3") ||
                    snn_build(simulation) || snn_step(simulation, 5))))
        abort();
    uint64_t hash;
    if ((snn_restore(simulation, save(bytes, size)) || snn_step(simulation, STEPS) || snn_record_end(simulation) ||
         snn_state_hash(simulation, &hash)) &&
        !*snn_message(simulation))
        abort();
    snn_destroy(simulation);
    return 0;
}
