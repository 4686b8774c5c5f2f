"""Word lists that help recall in some languages. Recall works in others too, but less well."""

from collections.abc import Sequence
from dataclasses import dataclass

from runtime.search.terms import fold


@dataclass(frozen=True, slots=True)
class Language:
    """One language's question words, stop words and dates, all normalised by `fold`."""

    openers: frozenset[str]  # words that make a question of a sentence that they begin
    cues: frozenset[str]  # words that make a question wherever they stand
    own: frozenset[str]  # first-person words
    stop_words: frozenset[str]  # all of the above, and other words that name no subject
    months: tuple[str, ...]
    weekdays: tuple[str, ...] = ()  # from Monday


def _language(
    openers: str, cues: str, own: str, others: str, months: str = "", weekdays: str = ""
) -> Language:
    first, second, third, rest = (frozenset(fold(x).split()) for x in (openers, cues, own, others))
    names = (tuple(fold(x).split()) for x in (months, weekdays))
    return Language(first, second, third, first | second | third | rest, *names)


SPACED = (
    _language(
        "what whats when where which who whom whose why how did didn does is are was were",
        "remind remember recall forgot",
        "i my me mine",
        "a an the and or but if so of to in on at by for from with about as into that this these "
        "those it its he she they we you him her them us his their our your be been being am do "
        "has have had can could would should will not no yes s t d m ll re ve don there then than "
        "any some anything something kind type again please tell say said mention mentioned hey "
        "hi ok okay thanks up just also too very both",
        "january february march april may june july august september october november december",
        "monday tuesday wednesday thursday friday saturday sunday",
    ),
    _language(
        "qué cuándo dónde cuál cuáles quién quiénes cómo cuánto cuánta cuántos cuántas adónde",
        "recuerdas recuérdame acuerdas olvidé",
        "yo mi mis me",
        "el la los las un una y o pero si de del a al en con por para es son era fue está se su "
        "sus tu te lo le nos no hay ha he este esta eso dije dijo dijiste hola",
        "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
        "lunes martes miércoles jueves viernes sábado domingo",
    ),
    _language(
        "que quando onde qual quais quem como quanto quanta quantos quantas cadê",
        "lembra lembras lembre esqueci",
        "eu meu minha meus minhas me",
        "o a os as um uma e ou mas se de do da dos das em no na com por para foi era está seu sua "
        "você ele ela não tem isso disse olá",
        "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
        "segunda terça quarta quinta sexta sábado domingo",
    ),
    _language(
        "qu quand quel quelle quels quelles qui comment combien pourquoi où est",
        "rappelle rappelles rappelez souviens souvenez oublié quoi",
        "je j mon ma mes moi",
        "le la les l un une des du de d et mais si à au aux en dans sur avec pour par que ce c "
        "cette il elle on nous vous tu te se son sa ses ne pas ai as sont était t dit déjà salut",
        "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
        "lundi mardi mercredi jeudi vendredi samedi dimanche",
    ),
    _language(
        "cosa quando dove quale quali qual chi come quanto quanti quanta perché",
        "ricordi ricordami dimenticato",
        "io mio mia miei mie mi",
        "il lo la i gli le l un una e o ma se di del della a al da in nel con su per che non si ti "
        "ho hai ha sono era suo sua detto ciao",
        "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre "
        "dicembre",
        "lunedì martedì mercoledì giovedì venerdì sabato domenica",
    ),
    _language(
        "was wann wo wohin woher welche welcher welches welchen wer wen wem wie warum wieso hast",
        "erinnere erinnerst erinnern vergessen weißt",
        "ich mein meine meinen meiner meinem mir mich",
        "der die das den dem des ein eine einen einem und oder aber wenn von zu in im an am auf "
        "mit für über ist sind war hat habe haben du er sie es wir ihr nicht noch mal nochmal "
        "gesagt bitte hallo",
        "januar februar märz april mai juni juli august september oktober november dezember",
        "montag dienstag mittwoch donnerstag freitag samstag sonntag",
    ),
    _language(
        "wat wanneer waar welk welke wie hoe hoeveel waarom",
        "herinner vergeten",
        "ik mijn mij me",
        "de het een en of maar van naar in op aan met voor is zijn was heb heeft je hij ze we niet "
        "dat die ook alweer nog",
        "januari februari maart april mei juni juli augustus september oktober november december",
        "maandag dinsdag woensdag donderdag vrijdag zaterdag zondag",
    ),
    _language(
        "co kiedy gdzie który która które kto jak jaki jaka jakie ile dlaczego czy",
        "przypomnij pamiętasz",
        "ja mój moja moje mi mnie",
        "i a ale w na z do o od po dla to jest był była się nie że ty on ona",
    ),
    _language(
        "что когда где куда откуда какой какая какое какие какую каком кто кого как сколько почему "
        "зачем що коли де який яка хто як скільки чому чи",
        "напомни напомните помнишь помните забыл забыла ли нагадай",
        "я мой моя моё мои мою моего моей мне меня мій мене",
        "и а но или в во на с со к у о об от до по за для из это был была было не ты он она мы вы "
        "они же бы там говорил говорила привет і та це",
        "января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
        "понедельник вторник среду четверг пятницу субботу воскресенье",
    ),
    _language(
        "ne kim",
        "nerede nereye hangi nasıl kaç neydi nedir kimdi mı mu mıydı muydu musun mısın hatırlat",
        "ben benim bana",
        "bir ve veya ama bu şu o sen biz için ile de da zaman var yok",
    ),
    _language(
        "apa apakah mengapa kenapa bagaimana",
        "kapan siapa berapa mana ingatkan ingat",
        "saya aku",
        "yang dan atau di ke dari untuk dengan ini itu kamu dia kita tidak ada sudah",
    ),
    _language(
        "ما ماذا متى أين كيف كم لماذا هل أي شو وين ايش",
        "ذكرني تذكر تتذكر",
        "أنا لي",
        "في من إلى على عن مع هو هي هذا هذه كان كانت لا و أو الذي التي",
    ),
    _language(
        "מה מתי איפה איך כמה למה מי האם איזה איזו",
        "תזכיר תזכירי זוכר זוכרת",
        "אני שלי לי",
        "של את על עם זה זאת הוא היא לא כן היה",
    ),
    _language(
        "",
        "क्या कब कहाँ कहां कौन कैसे कितना कितने कितनी क्यों याद",
        "मैं मैंने मेरा मेरी मेरे मुझे",
        "का की के को में से पर ने है हैं था थी थे और या यह वह नहीं",
    ),
)

# Chinese, Japanese, Korean and Thai. These are looked for inside runs of characters.
UNSPACED = _language(
    "",
    "吗 嗎 什么 什麼 哪 谁 誰 多少 怎么 怎麼 几点 几号 幾點 是不是 有没有 记得 記得 提醒我 来着 "
    "ですか ますか でしたか ましたか っけ どこ だれ どれ どの いくら いつだ いつで 何 "
    "覚えて 教えて "
    "뭐 무엇 무슨 언제 어디 누구 누가 얼마 어떻게 몇 나요 습니까 기억 알려 "
    "ไหม มั้ย อะไร ที่ไหน เมื่อไหร่ เมื่อไร ใคร เท่าไหร่ เท่าไร หรือเปล่า ยังไง",
    "我 私 僕 내가 제가 ฉัน ผม",
    "的 了 是 在 你 他 她 们 們 这 這 那 个 個 和 有 呢 吧 啊 说 說 过 過 时候 時候 "
    "は が を に の で と も か です ます でした ました した だった "
    "은 는 이 가 을 를 에 의 요 였 었 지 "
    "ครับ ค่ะ คะ นะ ของ ที่ คือ เป็น",
)
_UNKNOWN = _language("", "", "", "")


def language_of(words: Sequence[str]) -> Language:
    """The best guess. The lists cannot be merged: German `die` and `hat` are English subjects."""
    present = set(words)
    return max((_UNKNOWN, *SPACED), key=lambda language: len(language.stop_words & present))
