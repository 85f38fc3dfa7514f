// The real program with --max-memory, across restarts.
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/config/memory_budget.h"
#include "base/machine.h"
#include "tests/support/http.h"
#include "tests/support/process.h"

#define KEYS 150
#define VALUE_LEN 60000

static void start(struct process *process, struct http *http, const char *const *arguments) {
    process_start_structd(process, TEST_STRUCTD, arguments);
    http->client = http_client_open(process->ports[0].number);
    while (http_ask(http, "GET /health")->status != 200)
        usleep(1000);
}

static void kill_server(struct process *process, struct http *http) {
    http_client_close(http->client);
    process_stop(process, SIGKILL);
}

static int64_t figure(struct http *http, const char *name) {
    return json_integer_value(json_object_get(http_ask(http, "GET /info")->json, name));
}

static void fill(struct http *http) {
    for (int i = 0; i < KEYS; i++)
        assert_answer(http_askf(http, "PUT /string/%d {'value':'%0*d'}", i, VALUE_LEN, 0), 200,
                      NULL);
}

static void evicted_keys_stay_gone_after_a_crash(void **state) {
    struct process process;
    struct http http;
    process_open(&process);
    start(&process, &http, ARGUMENTS("--max-memory", "4MB", "--eviction", "LRU"));
    fill(&http);
    int64_t before = figure(&http, "keys");
    assert_in_range(before, 20, 70);
    assert_ok(&http, "DELETE /key/0");
    assert_ok(&http, "POST /string/149/take");
    kill_server(&process, &http);

    start(&process, &http, NULL);
    assert_in_range(figure(&http, "keys"), before - 10, before);
    kill_server(&process, &http);
    process_close(&process);
}

static void a_lower_limit_loses_nothing_at_start_up(void **state) {
    struct process process;
    struct http http;
    process_open(&process);
    start(&process, &http, NULL);
    assert_in_range(figure(&http, "peak_memory"), machine_memory("") / 2, machine_memory(""));
    fill(&http);
    kill_server(&process, &http);

    start(&process, &http, ARGUMENTS("--max-memory", "4MB"));
    assert_int_equal(figure(&http, "keys"), KEYS);
    assert_problem(&http, "PUT /string/0 {'value':1,'ttl':5}", 507, "out_of_memory",
                   "--max-memory");
    assert_int_equal(
        json_integer_value(json_object_get(http_ask(&http, "GET /key/0")->json, "size")),
        VALUE_LEN);
    assert_http(&http, "DELETE /keys?all=true", "{'deleted':150}");
    assert_ok(&http, "PUT /string/0 {'value':1}");
    kill_server(&process, &http);
    process_close(&process);
}

// Each of these needs several times the limit while it runs, and keeps next to nothing.
static void a_large_request_costs_no_key_its_place(void **state) {
    static const char *const policies[] = {"none", "lru"};
    struct buffer body = {0};
    buffer_append(&body, SLICE("{\"members\":["));
    for (int i = 0; i < 300000; i++)
        buffer_printf(&body, "\"%d\",", i);
    buffer_append(&body, SLICE("0]}"));
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        struct process process;
        struct http http;
        process_open(&process);
        start(&process, &http, ARGUMENTS("--max-memory", "12MB", "--eviction", policies[i]));
        fill(&http);
        http_send_bytes(http.client, "POST /hll/h/add", buffer_slice(&body));
        assert_answer(http_receive(http.client), 200, "{'changed':true}");
        assert_http(&http,
                    "POST /redis ['EVAL','local t = {} for i = 1, 2e6 do t[i] = i end "
                    "return #t',0]",
                    "{'result':2000000}");
        assert_answer_problem(http_askf(&http, "PUT /string/k {'value':'%0*d'}", 13 << 20, 0), 507,
                              "out_of_memory", "--max-memory");
        // The second script follows one that holds every lock and writes nothing.
        http_askf(&http,
                  "POST /redis/pipeline [['EVAL','return 1',0],"
                  "['EVAL','return redis.call(unpack(ARGV))',0,'set','big','%0*d']]",
                  13 << 20, 0);
        assert_not_found(&http, "GET /key/big");
        assert_ok(&http, "PUT /string/k {'value':1}");
        assert_int_equal(figure(&http, "keys"), KEYS + 2);
        assert_in_range(figure(&http, "memory"), KEYS * VALUE_LEN, 11 * MIB);
        kill_server(&process, &http);
        process_close(&process);
    }
    buffer_free(&body);
}

static void write_under(const struct process *root, const char *name, const char *text) {
    char path[512];
    snprintf(path, sizeof path, "%s%s", root->folder, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void the_tightest_cgroup_is_the_machines_memory(void **state) {
    struct process root;
    process_open(&root);
    size_t physical = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize();
    assert_int_equal(machine_memory(root.folder), physical);

    write_under(&root, "/proc/self/cgroup", "0::/system.slice/structd.service\n");
    write_under(&root, "/sys/fs/cgroup/system.slice/structd.service/memory.max", "max\n");
    assert_int_equal(machine_memory(root.folder), physical);
    write_under(&root, "/sys/fs/cgroup/system.slice/memory.max", "9000000\n");
    assert_int_equal(machine_memory(root.folder), 9000000);

    write_under(&root, "/proc/self/cgroup", "5:pids:/\n4:memory:/docker/of-the-host\n0::/\n");
    write_under(&root, "/sys/fs/cgroup/memory/memory.limit_in_bytes", "7000000\n");
    assert_int_equal(machine_memory(root.folder), 7000000);
    process_close(&root);
}

static void a_cgroups_quota_limits_the_cpus(void **state) {
    struct process root;
    process_open(&root);
    size_t usable = machine_cpus(root.folder);
    write_under(&root, "/proc/self/cgroup", "0::/pod/app\n");
    write_under(&root, "/sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
    assert_int_equal(machine_cpus(root.folder), usable);
    write_under(&root, "/sys/fs/cgroup/pod/app/cpu.max", "150000 100000\n");
    assert_int_equal(machine_cpus(root.folder), MIN(usable, 2));
    write_under(&root, "/sys/fs/cgroup/pod/cpu.max", "20000 100000\n");
    assert_int_equal(machine_cpus(root.folder), 1);

    write_under(&root, "/proc/self/cgroup", "3:cpu,cpuacct:/docker/of-the-host\n");
    write_under(&root, "/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    write_under(&root, "/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(machine_cpus(root.folder), usable);
    write_under(&root, "/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
    assert_int_equal(machine_cpus(root.folder), 1);
    process_close(&root);
}

static void the_default_limits_fit_in_any_container(void **state) {
    for (size_t memory = 64 * MIB; memory <= 1024 * GIB; memory += memory / 3) {
        struct config config = config_defaults();
        config.threads = 64;
        memory_budget_fit(&config, memory);
        assert_in_range(memory_budget_peak(&config), memory / 10 * 9, memory);
        config.tls_cert = "cert.pem";
        assert_in_range(memory_budget_peak(&config), memory / 10 * 9, memory);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_limits_fit_in_any_container),
        cmocka_unit_test(evicted_keys_stay_gone_after_a_crash),
        cmocka_unit_test(a_lower_limit_loses_nothing_at_start_up),
        cmocka_unit_test(a_large_request_costs_no_key_its_place),
        cmocka_unit_test(a_cgroups_quota_limits_the_cpus),
        cmocka_unit_test(the_tightest_cgroup_is_the_machines_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
