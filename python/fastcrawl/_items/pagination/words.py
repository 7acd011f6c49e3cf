"""The words that pagers use, in many languages."""

import enum
import re
import unicodedata


class Word(enum.Enum):
    NEXT = enum.auto()
    OLDER = enum.auto()
    MORE = enum.auto()
    PREVIOUS = enum.auto()
    """Also "newer"."""
    END = enum.auto()
    """The first or the last."""
    PAGE = enum.auto()
    THING = enum.auto()
    """What may be next without being a page of a list, such as a post or a month."""
    FILLER = enum.auto()
    """A word that changes nothing, as in "go to the next results"."""
    UNKNOWN = enum.auto()


_VOCABULARY = {
    Word.NEXT: """
        next nextpage forward forwards onward weiter vor vorwärts nächste nächster nächstes nächsten
        naechste folgende suivant suivante suivants suivantes suiv suite prochain prochaine siguiente
        siguientes sig próximo próxima próximos próximas adelante avanzar seguinte seguintes avançar
        successivo successiva successivi successive succ avanti prossimo prossima prossimi seguente següent
        següents hurrengoa volgende verder nästa neste næste næsta framåt seuraava seuraavat järgmine edasi
        nākamā nākamais tālāk kitas sekantis toliau pirmyn następna następny następne nastepna dalej další
        následující ďalej ďalšia ďalšie ďalší nasledujúca naslednja naprej sljedeća sljedeći sledeća slijedeća
        dalje következő tovább următoarea următorul următor următoare înainte sonraki ileri növbəti keyingi
        tjetër tjetra berikutnya berikut selanjutnya lanjut seterusnya susunod tiếp sau nesaf ifuatayo
        следующая следующий следующие следующую след далее дальше вперед наступна наступний наступні далі
        уперед следваща следващата следващ напред следна следећа даље келесі дараах επόμενη επόμενο επόμενα
        επόμενες შემდეგი հաջորդ הבא הבאה הבאים التالي التالى التالية بعدی بعدي بعد اگلا اگلے
        अगला अगले अगली आगे पुढील পরবর্তী পরের அடுத்த அடுத்து తదుపరి ಮುಂದಿನ അടുത്തത് આગળ ถัดไป ต่อไป
        下一 下页 下頁 后页 後頁 后一 後一 次 つぎ 進む 다음
    """,
    Word.OLDER: """
        older earlier ältere älter anciens anciennes antiguas antiguos antigas antigos vecchi vecchie oudere
        ouder äldre eldre ældre vanhemmat starsze starší staršie starije stariji starejše régebbi korábbi
        vechi eski lama cũ старые старее раньше ранее старіші παλαιότερα παλαιότερες ישנות ישנים أقدم الأقدم
        قدیمی पुराने पुरानी เก่ากว่า 较早 較早 较旧 較舊 更早 更旧 過去 古い
    """,
    Word.MORE: """
        more mehr weitere
        plus davantage más mais altri altro altre più més meer fler flere mer mere lisää rohkem
        vairāk daugiau więcej více viac več više több mult multe fazla lebih lainnya lagi thêm еще больше
        ще більше още περισσότερα עוד المزيد بیشتر और আরও เพิ่มเติม 更多 もっと さらに 더보기 더
    """,
    Word.PREVIOUS: """
        previous prev back newer zurück vorherige vorige vorheriger neuere précédent précédente précédents
        précédentes préc récents anterior anteriores atrás recientes recentes precedente precedenti indietro
        recenti nieuwere terug föregående forrige nyare nyere edellinen poprzednia poprzedni poprzednie
        wstecz nowsze předchozí novější predchádzajúca prethodna előző vissza înapoi anterioară önceki geri
        sebelumnya trước предыдущая предыдущий предыдущие пред назад попередня предишна προηγούμενη
        προηγούμενο הקודם السابق السابقة قبلی पिछला ก่อนหน้า 上一 上页 上頁 前 戻る 新しい 较新 較新 이전
    """,
    Word.END: """
        last first end oldest newest start letzte letzten erste ende älteste dernier dernière fin première
        último última primera primeira ultimo fine laatste eerste sista sidste siste viimeinen ostatnia
        koniec poslední posledná zadnja utolsó son terakhir cuối последняя конец первая начало остання
        последна τελευταία τέλος אחרון الأخيرة الأخير الاخيرة آخرین آخر अंतिम สุดท้าย 末页 尾页 末頁 尾頁
        首页 最后 最後 最終 最初 마지막 맨끝 끝 처음
    """,
    Word.PAGE: """
        page pages pg seite seiten página páginas pág pàgina pagine pagină sida sidan side síða sivu leht lapa
        puslapis strona stronę strony strana stránka stránku stran stranica oldal sayfa səhifə faqja halaman
        laman pahina trang страница страницу странице стр сторінка сторінку σελίδα გვერდი էջ עמוד דף לעמוד
        صفحة الصفحة صفحه صفحہ पृष्ठ पेज পৃষ্ঠা পাতা หน้า 页 頁 ページ 페이지
    """,
    Word.THING: """
        post article story entry product item image photo picture slide video episode chapter lesson topic
        thread question step section project event listing day week month year unread beitrag artikel produkt
        bild thema kapitel monat woche jahr produit sujet chapitre mois semaine jour artículo entrada producto
        imagen foto tema capítulo mes semana artigo postagem produto articolo prodotto mese bericht onderwerp
        maand wpis artykuł temat miesiąc článek yazı konu haber статья запись новость товар тема глава месяц
        篇 章 张 張 主题 主題 月 週 周 日 写真 画像 記事 글
    """,
    Word.FILLER: """
        go to the of on show load view see display browse posts entries results items products articles
        stories topics threads comments reviews records listings jobs news zur zum gehe die laden anzeigen
        zeigen beiträge einträge ergebnisse produkte aller à la le les de voir afficher charger résultats
        produits ir a ver cargar mostrar carregar entradas resultados productos artículos produtos postagens
        para vai alla carica mostra articoli risultati prodotti ga naar toon laad berichten resultaten
        producten visa vis till til inlägg indlæg pokaż załaduj wpisy na zobrazit načíst mai daha göster
        yükle yazılar xem theo kế hơn muat к на показать загрузить смотреть записи товары товаров показати
        завантажити عرض تحميل 加载 加載 載入 查看 显示 顯示 点击 第 条
        の へ を 件 見る みる 表示 読み込む 投稿 보기 로
    """,
}
# These scripts put no spaces between words: Thai, kana, Chinese characters and Hangul.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\u1100-\u11ff]")
_LETTERS = re.compile(r"[^\W\d_]+")


def _folded(text: str) -> str:
    """Gives a text in lower case, without accents, vowel signs and invisible characters."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.casefold().replace("ı", "i"))
    return "".join(letter for letter in letters if unicodedata.category(letter) not in ("Mn", "Mc", "Cf"))


# A word that is listed twice has the meaning that comes first.
_MEANINGS = {
    word: meaning for meaning in reversed(_VOCABULARY) for word in _folded(_VOCABULARY[meaning]).split()
}
_UNSPACED_WORD = re.compile("|".join(sorted(filter(_UNSPACED.match, _MEANINGS), key=len, reverse=True)))


def words_of(text: str) -> list[Word]:
    """Gives the meaning of each word. Numbers and signs are left out."""
    text = _folded(text)
    if _UNSPACED.search(text):
        text = _UNSPACED_WORD.sub(r" \g<0> ", text)
    return [_MEANINGS.get(word, Word.UNKNOWN) for word in _LETTERS.findall(text)]
