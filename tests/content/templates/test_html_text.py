import pytest

from tactful.content.templates.html_text import markup_to_text


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>Log:</p><pre>\na\n  <b>b</b>  c\n\n\nd\n</pre>end", "Log:\n\na\n  b  c\n\n\nd\n\nend"),
        ('<div style="white-space: pre-wrap">a\nb</div>c\nd', "a\nb\nc d"),
        ("a<br>\n b<br><br><br>c <b>d</b>e", "a\nb\n\nc de"),
        ("<ol start=9><li>a<ul><li>b<li>c<br>d</ul><li><p>e</p></ol>f", "9. a\n   • b\n   • c\n     d\n10. e\n\nf"),
        ("<ul><li></li></ul><p>a</p><p>b</p>", "a\n\nb"),
        ("<table><tr><th>Item<th>Price<tr><td>Tea<td>3</table>", "Item Price\nTea 3"),
        ("<h5>A</h5><section>b</section><dl><dt>c<dd>d</dl>", "A\n\nb\n\nc\nd"),
        ("a<blockquote>b<br>c</blockquote>", "a\n\n> b\n> c"),
        ("&lt;b&gt; &amp;lt; &euro;&nbsp;5 &#x1F600; 1 < 2", "<b> &lt; € 5 😀 1 < 2"),
        ('<div style="color:red; DISPLAY: none"><div>a</div>b</div><span hidden>c</span>d', "d"),
        ('<p style="max-height:0px;overflow:hidden">a</p><p style="opacity:0.5">b &zwnj;&nbsp;&#847;</p>', "b"),
        ("<title>a</title><style>p>a{}</style><script>if(1<2)x</script><!--[if mso]>b<![endif]-->c", "c"),
        ('<a title="a>b" href=https://a.example/?a=1&copy=2>Go</a>.', "Go (https://a.example/?a=1&copy=2)."),
        (
            '<a href="https://a.example">https://a.example</a> <a href="mailto:a@b.c">a@b.c</a>',
            "https://a.example a@b.c",
        ),
        ('<a href="https://a.example"><img alt="Acme"></a> <a href="javascript:x">b</a>', "Acme (https://a.example) b"),
        ('<a href="https://a.example"><img src="x"></a>', "https://a.example"),
        ("Now <del>$12 each</del> $9<sup>99</sup> on the 1<sup>st</sup><s></s>", "Now ~$12 each~ $9^99 on the 1st"),
        ("She said <q>no</q>.<button>A</button><button>B</button>", 'She said "no". A B'),
        (
            '<a href="tel:+15550100123">Call us</a> or <a href="tel:+15550100124">(555) 010-0124</a>',
            "Call us (+15550100123) or (555) 010-0124",
        ),
        ("<mj-head/><mj-divider/><mj-table><tr><td>a</td><td>b</td></tr></mj-table><mj-text>c</mj-text>", "a b\n\nc"),
    ],
)
def test_markup_becomes_what_its_reader_sees(markup, text):
    assert markup_to_text(markup) == text
