//! JSON and RFC 3339, against Python's `json` and `datetime`, on seeded random texts and on damaged copies of them.

use crate::Project;

/// Builds `./main`, which runs `body` for each `text` on its input and prints one line for it, and runs the oracle.
fn check_with_python(imports: &str, body: &str, oracle: &str) {
    let source = format!(
        r#"use std.io; {imports}
        fn main(): void! {{
            let all = io.read_text()?;
            for text in all.split("\u{{1e}}") {{ {body} }}
        }}"#
    );
    let common = r#"
import random, subprocess
random.seed(1)
def answers(texts):
    lines = subprocess.check_output("./main", input="\x1e".join(texts).encode()).decode().split("\n")[:-1]
    assert len(lines) == len(texts)
    return zip(texts, lines)
def damage(text, pieces):
    at = random.randint(0, len(text))
    return text[:at] + random.choice(pieces + [""]) + text[at + random.choice([0, 1, 1, 2, 99]):]
"#;
    let project = Project::with(source).and("oracle.py", format!("{common}{oracle}"));
    project.shell("tenon build main.tn && python3 oracle.py").output();
}

#[test]
fn json_is_read_and_written_as_python_does() {
    let oracle = r#"
import json, re, struct
def number():
    digits = lambda most: "".join(random.choices("0123456789", k=random.randint(1, most)))
    return random.choice([
        lambda: random.choice([-1, 1]) * (2 ** random.choice([0, 8, 53, 63, 64]) + random.randint(-2, 2)),
        lambda: float(f"{digits(10)}.{digits(12)}e{random.randint(-50, 40)}"),
        lambda: struct.unpack("d", struct.pack("Q", random.getrandbits(62)))[0],
        lambda: round(random.uniform(-1000, 1000), random.randint(0, 14))])()
def string(): return "".join(random.choices('abcdefgh  !#/"\\\n\t\b\f\r\0\x1f\x7fé€😀\u2028', k=random.randint(0, 20)))
def value(depth):
    kinds = [number, number, string, lambda: random.choice([None, True, False])]
    if depth: kinds += 2 * [lambda: [value(depth - 1) for _ in range(random.randint(0, 4))],
                            lambda: {string()[:3]: value(depth - 1) for _ in range(random.randint(0, 4))}]
    return random.choice(kinds)()
texts = [json.dumps(value(3), ensure_ascii=random.random() < 0.5, indent=random.choice([None, 1, "\t"])) for _ in range(3000)]
pieces = list('{}[],:"\\/-+.0e1E\t\n\r\f\0 ux') + ["\\u", "\\ud800", "\\udc00", "null", "true", "NaN", "Infinity", "//", "\xa0", "e999"]
texts += [damage(text, pieces) for text in texts * 8] + ["[" * 256 + "]" * 256]

def refuse(_): raise ValueError
def real(text): return float(text) if abs(float(text)) != float("inf") else refuse(text)
def whole(text): return int(text) if -2 ** 63 <= int(text) < 2 ** 64 else real(text)
def fixed(value):
    if isinstance(value, str): return re.sub("[\ud800-\udfff]", "\ufffd", value)
    if isinstance(value, dict): return {fixed(key): fixed(item) for key, item in value.items()}
    return [fixed(item) for item in value] if isinstance(value, list) else value
accepted = 0
for text, line in answers(texts):
    try: expected = fixed(json.loads(text, parse_constant=refuse, parse_float=real, parse_int=whole))
    except ValueError as problem:
        assert re.match(r"json\.(syntax|range): line", line), (text, line)
        if str(problem).startswith(("Expecting ':'", "Extra data: line")) and not re.search(r"\d[.eE]", text):
            assert re.search(rf"line {problem.lineno}, column {problem.colno}\b", line), (text, line, problem)
        continue
    assert repr(json.loads(line)) == repr(expected), (text, line)
    accepted += 1
assert 6000 < accepted < 20000, accepted
for _, line in answers(["[" * 257 + "]" * 257, '{"a":' * 1000000]): assert line.startswith("json.depth") and len(line) < 200, line
"#;
    // A struct skips what it does not know by other code, which must accept the same texts.
    let body = r#"let skipped = json.decode<Nothing>("{\"x\":[${text}]}");
        match json.parse(text) {
            ok(value) => {
                assert(skipped.is_ok() || text.len() == 512);
                assert(json.parse(&json.encode_pretty(&value))? == value);
                println("${value}");
            },
            error(failure) => {
                assert(skipped.is_ok() == json.parse("{\"x\":[${text}]}").is_ok() || failure.code == json.RANGE);
                println("${failure}");
            },
        }"#;
    check_with_python("use std.json; @derive(Json) struct Nothing {}", body, oracle);
}

#[test]
fn dates_are_read_and_written_as_python_does() {
    let oracle = r#"
import datetime as dt, re
def moment():
    zone = dt.timezone(dt.timedelta(minutes=random.choice([0, random.randint(-1439, 1439)])))
    start = dt.datetime(random.choice([random.randint(2, 9990), 1900, 1969, 2000]), random.choice([2, 12]), 27, tzinfo=zone)
    step = dt.timedelta(days=random.choice([5, 400]) * random.random())
    return (start + step).isoformat(timespec=random.choice(["seconds", "milliseconds", "microseconds"])).replace("+00:00", "Z")
texts = [moment() for _ in range(5000)]
texts += [damage(text, list("0123456789-:+.TZ é")) for text in texts * 3]
form = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:[0-5]\d)"
for text, line in answers(texts):
    # Python has no year 0 and no leap seconds.
    if text.startswith(("0000", "0001-01-01")) or text[17:19] == "60": continue
    if not re.fullmatch(form, text):
        assert line in ["time.syntax", "time.range"], (text, line)
        continue
    try: utc = dt.datetime.fromisoformat(re.sub(r"\.(\d+)", lambda it: "." + (it[1] + "00000")[:6], text).replace("Z", "+00:00")).astimezone(dt.timezone.utc)
    except (ValueError, OverflowError):
        assert line == "time.range", (text, line)
        continue
    shown, rest = line.split(" ", 1)
    assert shown.startswith(utc.isoformat(timespec="microseconds")[:26].rstrip("0").rstrip(".")), (text, line)
    seconds = (utc - dt.datetime(1970, 1, 1, tzinfo=dt.timezone.utc)) // dt.timedelta(seconds=1)
    assert rest == f"{seconds} {utc.microsecond} {utc:%A} {utc.timetuple().tm_yday}", (text, line)
"#;
    let body = r#"match DateTime.parse(text) {
        ok(at) => {
            assert(DateTime.parse(&at.to_rfc3339())? == at);
            println("${at} ${at.unix()} ${at.nanosecond() / 1000} ${at.weekday()} ${at.day_of_year()}");
        },
        error(failure) => println(failure.code),
    }"#;
    check_with_python("use std.time.DateTime;", body, oracle);
}
