"""A checked paper as Markdown, HTML, Typst or LaTeX. Text from the study is always escaped."""
