"""A front page keeps its teasers, and an article loses what surrounds it."""

import pytest

from runtime.media.readable import main_text, shown_text

SITE = "https://news.test/"
BLURB = "The council met on Monday and talked about the matter for three hours. " * 2
STORY = (
    f"<p>{'The river rose by a metre, and <a href=/f>the ferry</a> stayed at the quay. ' * 4}</p>"
)
TEASERS = [
    "<article><h2><a href='{url}'>{title}</a></h2><p>{blurb}</p></article>",
    "<a href='{url}'><div><img src=a.jpg><h3>{title}</h3><p>{blurb}</p></div></a>",
    "<article><h2>{title}</h2><p>{blurb}</p><footer><a href='{url}'>More</a></footer></article>",
    "<div><b>{title}</b><p>{blurb} <a href='{url}'>Read on</a></p></div>",
    "<li><a href='{url}'>{title}</a>: {blurb}",
    "<table><tr><td>1.<td><a href='{url}'>{title}</a><tr><td>9 points</table>",
]


def page(body):
    return (
        "<html><head><title>News</title></head><body><nav><a href=/in>Log in</a></nav>"
        f"{body}<footer>Imprint</footer></body></html>"
    )


def teasers(shape):
    return "".join(shape.format(url=f"/{n}", title=f"Story {n}!", blurb=BLURB) for n in range(12))


@pytest.mark.parametrize("shape", TEASERS)
@pytest.mark.parametrize("lead", ["", f"<h1><a href=/lead>Flood</a></h1>{STORY * 8}<h2>More</h2>"])
def test_a_front_page_keeps_every_headline_and_link(shape, lead):
    text = main_text(page(f"<main>{lead}{teasers(shape)}</main>"), SITE)
    assert all(f"Story {n}!" in text and f"({SITE}{n})" in text for n in range(12))
    assert "Log in" not in text and "Imprint" not in text


@pytest.mark.parametrize(
    ("paragraphs", "around"), [(2, "<aside>{}</aside>"), (8, "<div class=related>{}</div>")]
)
def test_an_article_stays_clean(paragraphs, around):
    article = f"<article><h1>Flood</h1>{STORY * paragraphs}</article>"
    text = main_text(page(article + around.format(teasers(TEASERS[0]))), f"{SITE}flood")
    assert "The river rose" in text and "Story" not in text


def test_links_follow_the_base_address():
    assert shown_text("<base href=/en/><a href=a>A</a>", SITE) == f"A ({SITE}en/a)"
