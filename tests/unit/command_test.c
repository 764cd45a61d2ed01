/* The simulator's command, run in a child process over mock_simulation.c, each test in a folder of its own. */
#include "runtime/command/run.h"
#include "runtime/data/data.h"
#include "tests/unit/suite.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define RUN(...) run_limited(RLIMIT_CORE, 0, (char *[]){"sim", __VA_ARGS__, NULL})
#define EXPECT_TEXT(path, part) ck_assert_msg(holds(path, part), "%s lacks %s", path, part)

static char scratch[32];

static void enter_scratch(void) {
    snprintf(scratch, sizeof scratch, "/tmp/snnc-test-XXXXXX");
    ck_assert(mkdtemp(scratch) != NULL && chdir(scratch) == 0);
}

static void remove_tree(const char *path) {
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder != NULL && (entry = readdir(folder)) != NULL;) {
        SnnBuffer inner = {0};
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            snn_buffer_format(&inner, "%s/%s", path, entry->d_name))
            remove_tree(inner.bytes);
        snn_buffer_free(&inner);
    }
    if (folder != NULL)
        closedir(folder);
    remove(path);
}

static void leave_scratch(void) { remove_tree(scratch); }

/* Gives the exit status, and leaves the output in the files "stdout" and "stderr". */
static int run_limited(int resource, rlim_t limit, char *const words[]) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        int count = 0;
        while (words[count] != NULL)
            count++;
        signal(SIGINT, SIG_DFL);
        if (!freopen("stdout", "w", stdout) || !freopen("stderr", "w", stderr) ||
            setrlimit(resource, &(struct rlimit){limit, limit}) != 0)
            abort();
        exit(snn_run_command(count, words));
    }
    int status;
    ck_assert(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

static bool holds(const char *path, const char *part) {
    char text[8192] = "";
    FILE *file = fopen(path, "r");
    ck_assert_msg(file != NULL, "%s is missing", path);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return strstr(text, part) != NULL;
}

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    ck_assert(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
}

typedef struct {
    int rank;
    int64_t rows;
    double last, sum;
} Loaded;

static Loaded load(const char *path, const char *column) {
    char message[256] = "";
    SnnDataArray array = {0};
    SnnDataFile *file = snn_open_data(path, message, sizeof message);
    ck_assert_msg(file != NULL && snn_data_array(file, column, &array, message, sizeof message), "%s", message);
    Loaded loaded = {.rank = array.rank, .rows = array.shape[0]};
    for (int64_t i = 0; i < array.size; i++)
        loaded.sum += loaded.last = array.values[i];
    snn_close_data(file);
    return loaded;
}

START_TEST(writes_every_kind_of_recording) {
    ck_assert_int_eq(RUN("-oa/b/", "--set", "burst=3"), 0);
    Loaded ids = load("a/b/cells.spike.npy", "id"), voltages = load("a/b/cells.v.npy", NULL);
    ck_assert(ids.rows == 30 && ids.sum == 30 && load("a/b/cells.spike.npy", "t").last == 1);
    ck_assert(voltages.rank == 3 && voltages.rows == 10 && voltages.last == 9.25 && voltages.sum == 92.5);
    ck_assert(load("a/b/final.npy", NULL).sum == 10 && load("a/b/ee.synapses.npy", "delay").sum == 1.5);
    EXPECT_TEXT("stdout", "hello\n");
    EXPECT_TEXT("stdout", " 7.500\n"); /* 30 spikes of 4000 neurons in 1 ms */
    ck_assert(!holds("stderr", "\r") && !holds("stderr", "sim"));
}

START_TEST(describes_the_run) {
    ck_assert_int_eq(RUN("--duration=0.002s", "--seed", "18446744073709551615", "--threads=3", "--quiet", "--set",
                         "burst=9", "--set= burst = 2", "--data", "table=\"\\\n\xff\u00b5=.csv"),
                     0);
    static const char *const parts[] = {
        "\"complete\": true",
        "\"seed\": 18446744073709551615,",
        "\"dt_ms\": 0.1,",
        "\"steps\": 20,",
        "\"threads\": 3,",
        "\"state_hash\": \"0000000000000014\"",
        "\"set\": {\n    \"burst\": \"2\"\n  }",
        "\"table\": \"\\\"\\\\\\u000a\\ufffd\u00b5=.csv\"",
        "\"cells\": {\"size\": 4000, \"spikes\": 40}",
        "\"ids\": [[0, 1], [5, 6]]",
        "{\"start\": 0.3, \"interval\": 0.1, \"count\": 20}",
        "{\"start\": 2, \"interval\": 0, \"count\": 1}",
    };
    for (int i = 0; i < COUNT(parts); i++)
        EXPECT_TEXT("out/run.json", parts[i]);
    ck_assert(holds("stdout", "hello") && !holds("stdout", "population"));
}

START_TEST(reports_the_schedule_and_the_knobs) {
    ck_assert_int_eq(RUN("--schedule", "launched", "--knob", "lanes=8"), 0);
    EXPECT_TEXT("out/run.json", "\"schedule\": \"launched\",\n  \"schedule_reason\": \"it was asked for\"");
    EXPECT_TEXT("out/run.json", "\"knobs\": {\n    \"lanes\": 8\n  }");
    EXPECT_TEXT("stdout", " launched: it was asked for\n");
}

static char *const misuses[][3] = {
    {"--frob", "1", "unknown option '--frob'"},
    {"--duration=10", "-q", "unit of time"},
    {"--duration", "0mV", "unit of time"},
    {"--duration", "-1s", "not negative"},
    {"--duration", "inf s", "finite"},
    {"--duration", "1e300 s", "too many steps"},
    {"--duration", "5min", "'min' is not a unit"},
    {"--seed", "-1", "whole number"},
    {"--seed", "18446744073709551616", "whole number"},
    {"--threads", "0", "from 1 to"},
    {"--set", "gain", "NAME=VALUE"},
    {"--set", "gain=2", "sim: error: no such param"},
    {"--set=burst=2", "nA", "needs quotes"},
    {"-o", "--quiet", "-o needs a value"},
    {"-q", "--seed", "--seed needs a value"},
    {"--quiet=no", "-q", "takes no value"},
    {"-D", "n=2", "snnc"},
    {"--resume=a.ck", "-q", "not supported"},
};

START_TEST(refuses_wrong_usage) {
    ck_assert_int_eq(RUN(misuses[_i][0], misuses[_i][1]), 2);
    EXPECT_TEXT("stderr", misuses[_i][2]);
    ck_assert(access("out", F_OK) != 0);
}

START_TEST(helps_without_running) {
    ck_assert_int_eq(RUN("--help"), 0);
    EXPECT_TEXT("stdout", "--duration TIME");
    ck_assert(access("out", F_OK) != 0);
}

START_TEST(rounds_the_duration_to_steps) {
    ck_assert_int_eq(RUN("--duration", "0.15 ms"), 0);
    EXPECT_TEXT("stderr", "sim: warning: --duration 0.15 ms is not a whole number of steps");
    ck_assert_int_eq(load("out/cells.v.npy", NULL).rows, 2);
    ck_assert(RUN("--duration", "0.3ms") == 0 && !holds("stderr", "warning"));
    ck_assert(RUN("--duration", "0") == 0 && load("out/cells.v.npy", NULL).rows == 0 && !holds("stdout", "nan"));
}

START_TEST(replaces_only_its_own_files) {
    ck_assert_int_eq(RUN("--set", "extras=1"), 0);
    write_file("out/extra.1.npy", "mine");
    ck_assert_int_eq(RUN("--set", "extras=2"), 1);
    EXPECT_TEXT("stderr", "out/extra.1.npy");
    ck_assert_int_eq(RUN("--set", "broken=1"), 1);
    EXPECT_TEXT("stderr", "sim: error: mock.snn:3: broken\n");
    ck_assert(load("out/extra.0.npy", NULL).rows == 10 && holds("out/run.json", "\"complete\": true"));
    ck_assert_int_eq(RUN("-q"), 0);
    ck_assert(access("out/extra.0.npy", F_OK) != 0 && holds("out/extra.1.npy", "mine"));
}

START_TEST(distrusts_a_run_json_that_it_did_not_write) {
    ck_assert_int_eq(mkdir("out", 0777), 0);
    write_file("out/run.json", "{\"owner\": \"me\"}");
    ck_assert(RUN("-q") == 1 && holds("stderr", "out/run.json") && holds("out/run.json", "owner"));
    write_file("above.npy", "mine");
    write_file("out/notes.txt", "mine");
    write_file("out/run.json", "{\"snnc_version\":\"1\",\"recordings\":"
                               "{\"a\":{\"file\":\"../above.npy\"},\"b\":{\"file\":\"notes.txt\"}}}");
    ck_assert(RUN("-q") == 0 && holds("above.npy", "mine") && holds("out/notes.txt", "mine"));
}

START_TEST(checks_the_folder_before_the_build) {
    write_file("file", "");
    ck_assert(RUN("-o", "file/out") == 1 && holds("stderr", "file/out") && !holds("stdout", "hello"));
    int folder = open(".", O_RDONLY);
    ck_assert_int_eq(flock(folder, LOCK_EX), 0);
    ck_assert(RUN("-o", ".") == 1 && holds("stderr", "another simulator"));
    close(folder);
}

START_TEST(keeps_what_came_before_a_failed_step) {
    ck_assert_int_eq(RUN("--set", "fail_at=7"), 1);
    EXPECT_TEXT("stderr", "sim: error: mock.snn:7: v is NaN\n");
    ck_assert(load("out/cells.v.npy", NULL).rows == 6 && load("out/final.npy", NULL).rows == 0);
    ck_assert(holds("out/run.json", "\"complete\": false") && holds("out/run.json", "\"state_hash\": null"));
}

START_TEST(ends_cleanly_on_a_signal) {
    int number = _i == 0 ? SIGINT : SIGTERM;
    char setting[32];
    snprintf(setting, sizeof setting, "signal=%d", number);
    ck_assert_int_eq(RUN("--set", "signal_at=5", "--set", setting), 128 + number);
    ck_assert(load("out/cells.v.npy", NULL).rows == 8 && load("out/final.npy", NULL).sum == 8);
    ck_assert(holds("out/run.json", "\"status\": \"interrupted\"") && holds("out/run.json", "\"steps\": 8,"));
}

START_TEST(streams_more_than_its_buffers_hold) {
    ck_assert_int_eq(RUN("--set", _i == 0 ? "burst=3000" : "burst=5000"), 0);
    double burst = _i == 0 ? 3000 : 5000;
    ck_assert(load("out/cells.spike.npy", "id").sum == 10 * burst * (burst - 1) / 2);
}

START_TEST(leaves_valid_files_when_a_write_fails) {
    char *const words[] = {"sim", "--set", "burst=3000", "--duration", "1s", NULL};
    ck_assert_int_eq(run_limited(RLIMIT_FSIZE, 500000, words), 1);
    EXPECT_TEXT("stderr", "sim: error: cannot write out/cells.spike.npy");
    ck_assert(load("out/cells.spike.npy", "id").rows > 0 && holds("out/run.json", "\"status\": \"failed\""));
}

START_TEST(has_more_recordings_than_descriptors) {
    char *const words[] = {"sim", "--set", "extras=500", "--set", "populations=100", NULL};
    ck_assert_int_eq(run_limited(RLIMIT_NOFILE, 64, words), 0);
    ck_assert(load("out/extra.499.npy", NULL).sum == 5);
    EXPECT_TEXT("stdout", "(81 more)");
}

Suite *test_suite(void) {
    Suite *suite = suite_create("command");
    TCase *tests = tcase_create("command");
    tcase_add_checked_fixture(tests, enter_scratch, leave_scratch);
    tcase_add_test(tests, writes_every_kind_of_recording);
    tcase_add_test(tests, describes_the_run);
    tcase_add_test(tests, reports_the_schedule_and_the_knobs);
    tcase_add_loop_test(tests, refuses_wrong_usage, 0, COUNT(misuses));
    tcase_add_test(tests, helps_without_running);
    tcase_add_test(tests, rounds_the_duration_to_steps);
    tcase_add_test(tests, replaces_only_its_own_files);
    tcase_add_test(tests, distrusts_a_run_json_that_it_did_not_write);
    tcase_add_test(tests, checks_the_folder_before_the_build);
    tcase_add_test(tests, keeps_what_came_before_a_failed_step);
    tcase_add_loop_test(tests, ends_cleanly_on_a_signal, 0, 2);
    tcase_add_loop_test(tests, streams_more_than_its_buffers_hold, 0, 2);
    tcase_add_test(tests, leaves_valid_files_when_a_write_fails);
    tcase_add_test(tests, has_more_recordings_than_descriptors);
    suite_add_tcase(suite, tests);
    return suite;
}
