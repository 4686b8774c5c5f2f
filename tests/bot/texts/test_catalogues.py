"""The catalogues against the source. `make translations` lists the same problems."""

import ast
import re
from datetime import date

import pytest
from babel.messages import Catalog

from bot import texts
from bot.commands import menu
from bot.texts import catalogues, language
from bot.texts.catalogues import KEYWORDS, SOURCE, TRANSLATED, forms, problems, read
from bot.texts.language import LOCALES, catalogue_path, speaking
from bot.texts.ordinals import nth_weekday
from channels.outbox.splitting import units
from tests.bot.texts.test_texts import RESULT

each_language = pytest.mark.parametrize("code", TRANSLATED)


@pytest.fixture(scope="module")
def sentences():
    return catalogues.sentences()


@each_language
def test_a_catalogue_is_complete_and_current(code, sentences):
    assert list(problems(read(code), sentences)) == [], "run: make translations"
    assert "Model-translated" in read(code).header_comment


def test_the_languages_on_offer_are_those_with_a_catalogue():
    assert sorted(LOCALES.rglob("*.po")) == sorted(map(catalogue_path, TRANSLATED))


def test_no_marked_sentence_escapes_the_extractor(sentences):
    """It misses one that is not a literal and, before Python 3.12, one inside an f-string."""
    found = {forms(sentence.id)[0] for sentence in sentences}
    for path in set(SOURCE.rglob("*.py")) - {SOURCE / "texts" / "language.py"}:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and (name := getattr(node.func, "id", "")) in KEYWORDS:
                text = node.args[name == "pgettext"]
                assert getattr(text, "value", None) in found, f"{path}:{node.lineno}"


def book(code, *entries):
    catalogue = Catalog(code)
    for english, translation in entries:
        catalogue.add(english, translation)
    return catalogue


ONE_OR_MORE = "The last one.", "The last {count}."


@pytest.mark.parametrize(
    ("code", "english", "translation", "problem"),
    [
        ("de", "Hello {name}.", "Hallo {name}.", None),
        ("de", "Hello {name}.", "", "missing"),
        ("de", "Hello {name}.", "Hallo {Name}.", "other placeholders"),
        ("de", "Hello {name}.", "Hallo.", "other placeholders"),
        ("de", "Hello {name}.", "Hallo {name.", "unpaired braces"),
        ("de", "Send /forget confirm", "Sende /forget bestätigen", "lacks /forget confirm"),
        ("de", "Set allow_from.", "Setze erlaube_von.", "lacks allow_from"),
        ("zh", "Send /help now.", "请发送/help命令。", "lacks /help"),
        ("de", ONE_OR_MORE, ("Die letzte.", "Die letzten {count}."), None),
        ("de", ONE_OR_MORE, ("Die letzte.", ""), "missing"),
        ("ru", ONE_OR_MORE, ("Последняя.", "{count}.", "{count}."), "other placeholders"),
        ("ru", ONE_OR_MORE, ("{count}.", "{count}."), "needs 3 plural forms"),
    ],
)
def test_what_the_check_finds(code, english, translation, problem):
    found = problems(book(code, (english, translation)), book(None, (english, None)))
    assert [line.partition(":")[0] for line in found] == [problem] * bool(problem)


def test_an_update_keeps_translations_adds_new_sentences_and_drops_old(tmp_path, monkeypatch):
    monkeypatch.setattr(language, "LOCALES", tmp_path)
    path, wanted = catalogue_path("de"), book(None, ("Kept.", None), ("New.", None))
    catalogues.update("de", book(None, ("Kept.", None), ("Gone.", None)))
    path.write_text(path.read_text().replace('."\nmsgstr ""', '."\nmsgstr "Übersetzt."'))
    assert list(problems(read("de"), wanted)) == ["missing: 'New.'", "stale: 'Gone.'"]
    catalogues.update("de", wanted)
    assert {m.id: m.string for m in read("de") if m.id} == {"Kept.": "Übersetzt.", "New.": ""}
    before = path.read_bytes()
    catalogues.update("de", wanted)
    assert path.read_bytes() == before


@each_language
def test_a_menu_fits_discord_uncut(code):
    assert [item.description for item in menu(code) if units(item.description) > 100] == []


@each_language
def test_a_notice_keeps_its_sign(code):
    for entry in read(code):
        if sign := re.match("[⚠✂🧹🗑⚙⏰]", forms(entry.id)[0]):
            assert all(text.startswith(sign[0]) for text in forms(entry.string)), entry.id


@pytest.mark.parametrize(
    ("code", "start"),
    [
        ("es", "🧹 Resumí 15 intercambios anteriores (3–9 mar), 18,2 mil → 4 mil tokens."),
        ("de", "🧹 15 frühere Runden zusammengefasst (3.–9. März), 18.200 → 4.000 Tokens."),
        ("ru", "🧹 Сжал в сводку 15 ранних реплик (3—9 мар.; токенов: 18,2 тыс. → 4 тыс.)."),
        ("zh", "🧹 已将较早的 15 轮对话（3月3日至9日）整理成摘要，1.8万 → 4,000 词元。"),
    ],
)
def test_dates_and_numbers_take_the_languages_form(code, start):
    with speaking(code):
        notice = texts.compacted(RESULT, date(2027, 3, 3), date(2027, 3, 9))
    assert " ".join(notice.split())[: len(start)] == start


@pytest.mark.parametrize(
    ("count", "words"), [(2, "2 заметки"), (5, "5 заметок"), (11, "11 заметок"), (21, "21 заметка")]
)
def test_russian_has_three_plurals(count, words):
    with speaking("ru"):
        assert words in texts.notes_deleted(["x"] * count)


@pytest.mark.parametrize(
    ("code", "place", "weekday", "words"),
    [
        ("en", 1, 6, "the 1st Sunday"),
        ("en", -2, 1, "the 2nd to last Tuesday"),
        ("pt", -1, 4, "na última sexta-feira"),
        ("pt", 2, 5, "no 2º sábado"),
        ("ru", 2, 1, "2-й вторник"),
        ("ru", -1, 4, "последняя пятница"),
        ("ru", 1, 6, "первое воскресенье"),
    ],
)
def test_a_place_agrees_with_its_weekday(code, place, weekday, words):
    with speaking(code):
        assert nth_weekday(place, weekday) == words


@each_language
def test_each_weekday_has_a_gender(code):
    assert re.fullmatch("[mfn]{7}", read(code).get("mmmmmmm", "genders").string)
