import pytest
from equifuzz_host.origin import OURS, own_place_of


def defined_in(file, text, **names):
    exec(compile(text, file, "exec"), names)
    return names


def place_for(statement):
    """Runs the statement as a line of an adapter of ours."""
    compiler = defined_in(
        "/site-packages/compiler.py",
        """
def broken():
    return {}["key"]

def wrapping(hook):
    try:
        hook()
    except Exception as error:
        raise ValueError("a pass failed") from error
""",
    )
    with pytest.raises(Exception) as raised:  # noqa: B017
        defined_in(f"{OURS[0]}/adapter.py", f"import json, struct, numpy\n{statement}", **compiler)
    return own_place_of(raised.value)


@pytest.mark.parametrize(
    "statement",
    ['{}[""]', "min([])", "broken(flag=1)", 'json.loads("")', "numpy.stack([])", "wrapping(lambda: [][0])"],
)
def test_a_slip_of_an_adapter_is_ours_also_through_a_library_or_the_compiler(statement):
    assert place_for(statement) == "adapter.py:2"


@pytest.mark.parametrize(
    "statement",
    ["broken()", "wrapping(broken)", 'raise TypeError("the IR is ill formed")', 'struct.pack("i")'],
)
def test_what_the_compiler_raises_is_its_own_as_is_what_native_code_or_a_check_of_ours_does(statement):
    assert place_for(statement) is None
