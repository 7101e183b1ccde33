"""jcase alone, on each shape of record, against jq merely parsing and printing."""

from harness import USUAL_SIZE, Job, case


def against_jq(bench, **shape):
    count = bench.records_of(shape.get("size", USUAL_SIZE))
    log = bench.log(count, **shape)
    expect = bench.log(count, camel=True, **shape)
    costs = bench.compare(
        Job("Penstock", f"jcase -f type -o camel {log} >out", f"cmp {expect} out", needs="jcase"),
        Job("jq -c .", f"jq -c . {log} >out", f"tally {count} out", needs="jq", slow=True),
        # Plain cat would have the kernel copy the file, or share its blocks.
        Job("read and write only", f"dd bs=128K if={log} of=out", f"cmp {log} out"),
    )
    size = max(path.stat().st_size for path in bench.inputs.iterdir())
    bench.note(f"{size / costs['Penstock'].wall / 1e9:.2f} GB/s")


@case("jcase/usual", headline=True)
def usual(bench):
    """jcase alone"""
    against_jq(bench)


def add_shape(name, title, **shape):
    @case(f"jcase/{name}", title=title)
    def run(bench):
        against_jq(bench, **shape)


add_shape("100B", "Records of 100 bytes", size=100)
add_shape("4KB", "Records of 4 KB", size=4096)
add_shape("1MB", "Records of 1 MB", size=1 << 20)
add_shape("first", "The field comes first", type="first")
add_shape("absent", "The field is absent", type="absent")
add_shape("unicode", "Much text that is not ASCII", text="unicode")
add_shape("escaped", "Much text with escapes", text="escaped")
