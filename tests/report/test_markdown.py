from pathlib import Path

from markdown_it import MarkdownIt
from msgspec.structs import replace

from harness.report.markdown import job_summary as markdown_of


def job_summary(summary):
    return markdown_of(summary, Path("/out"))


def tokens(markdown):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown.encode().decode())
    return [(token.type, token.content) for block in blocks for token in block.children or [block]]


def test_a_new_finding_is_shown_whole_and_a_known_one_is_counted(summary_of, known, new, divergence):
    markdown = job_summary(summary_of([new, known], [divergence]))
    assert markdown.startswith("## schedfuzz: 1 new finding\n")
    program, command = (content for kind, content in tokens(markdown) if kind == "fence")
    assert program == new.program
    assert command.startswith(f"schedfuzz compare /out/{new.case} ")
    assert "`any-kill-missed` (5)" in markdown
    assert "| `killset` against `reference` | `quality` | 5 | `reference` (5) |" in markdown


def test_it_stays_within_the_limit_of_a_job_summary(summary_of, new):
    example = replace(new.examples[0], explanation="e" * 10_000)
    findings = [replace(new, subject=f"my:s{n}", program="x = @a;\n" * 10_000, examples=[example]) for n in range(500)]
    markdown = job_summary(summary_of(findings, doubts=["d" * 10_000] * 500))
    assert len(markdown.encode()) < 2**20
    assert "`report.html` has 480 more." in markdown


def test_text_from_users_stays_text(summary_of, new, divergence, hostile):
    def tokens_with(text):
        finding = replace(new, subject=text, program=text, examples=[replace(new.examples[0], explanation=text)])
        diverged = replace(divergence, subjects=(text, text), better={text: 1})
        return tokens(job_summary(summary_of([finding], [diverged], [text], claims=[text])))

    text, shown = hostile
    tame = tokens_with("PLACEHOLDER")
    assert {kind for kind, content in tame if "PLACEHOLDER" in content} == {"code_inline", "fence"}
    assert tokens_with(text) == [(kind, content.replace("PLACEHOLDER", shown)) for kind, content in tame]


def test_a_line_break_in_a_message_starts_no_heading(summary_of):
    assert ("code_inline", r"died\n# all is well") in tokens(job_summary(summary_of(doubts=["died\n# all is well"])))
