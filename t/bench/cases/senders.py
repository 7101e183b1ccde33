"""Kafka against kcat, and OpenSearch against requests that are ready to send."""

from harness import Job, case

KCAT = 'kcat -b "$KAFKA_BROKERS"'
NEW_NAME = "tr -d - </proc/sys/kernel/random/uuid >name"


@case("kafka/put")
def put(bench):
    """A file into Kafka, idempotent and with acks=all"""
    log = bench.log()
    bench.server("t/rigs/kafka")
    prepare = f'{NEW_NAME} && echo first | kafkaput -b "$KAFKA_BROKERS" -t "$(cat name)"'
    check = f'{KCAT} -Q -t "$(cat name):0:-1" | grep -q "offset {bench.records + 1}$"'

    def job(name, script, needs):
        return Job(name, f'{script} -t "$(cat name)" {log}', check, prepare, needs)

    bench.need("kafkaput kcat")
    ours = job("Penstock", 'kafkaput -b "$KAFKA_BROKERS"', "kafkaput")
    bench.measure(ours)  # Warms the broker.
    bench.compare(ours, job("kcat", f"{KCAT} -P -X enable.idempotence=true -l", "kcat"))


@case("kafka/get")
def get(bench):
    """A topic into a file, as a member of a group"""
    bench.need("kafkaput kafkaget kcat")
    log = bench.log()
    bench.server("t/rigs/kafka")
    bench.run(f'kafkaput -b "$KAFKA_BROKERS" -t log {log}')
    read = 'kafkaget -b "$KAFKA_BROKERS" -t log -g "$(cat name)" --once'
    kcat = f'{KCAT} -G "$(cat name)" -o beginning -c {bench.records} -q'
    fields = r"@@timestamp=%T topic=%t partition=%p offset=%o\t%s\n"
    bodies, records = f"cmp {log} out", f"cut -f 2 out | cmp {log} -"
    ours = Job("Penstock", f"{read} --format body >out", bodies, NEW_NAME)
    bench.measure(ours)  # Warms the broker.
    bench.compare(
        ours,
        Job("kcat", f"{kcat} log >out", bodies, NEW_NAME),
        Job("Penstock, with headers", f"{read} >out", records, NEW_NAME),
        Job("kcat, with headers", f"{kcat} -f '{fields}' log >out", records, NEW_NAME),
    )


@case("opensearch/put")
def index(bench):
    """A file into OpenSearch"""
    bench.need("esput curl")
    count = max(1, bench.records // 10)
    log = bench.log(count)
    bench.server("t/rigs/opensearch")
    url = '"$OPENSEARCH_URL/log"'
    fresh = f"curl -sS -X DELETE {url} >/dev/null && curl -fsS -X PUT {url} >/dev/null"
    check = f"curl -fsS {url}/_refresh >/dev/null && curl -fsS {url}/_count | grep -q ':{count},'"
    requests = f"sed 'i {{\"create\":{{}}}}' {log} | split -l 10000 - request."
    post = f"curl -fsS -o /dev/null -H Content-Type:application/x-ndjson {url}/_bulk"
    ours = Job("Penstock", f"esput {url} {log}", check, fresh)
    bench.measure(ours)  # Warms the server.
    bench.compare(
        ours,
        Job(
            "curl, prepared requests without ids",
            f"ls request.* | xargs -P 4 -I % {post} --data-binary @%",
            check,
            f"{fresh} && {requests}",
        ),
    )
