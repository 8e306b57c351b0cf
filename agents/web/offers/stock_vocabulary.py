"""The words by which shops say whether a product can be had, in many languages."""

import re

from agents.web.offers.vocabulary import any_of

BUY = any_of(r"""
    add_to_(your_|my_)?(shopping_)?(cart|bag|basket|trolley)
    buy(_it)?(_now)?(?!_(\d|it_with|more|together|again))
    order_now in_den_(warenkorb|einkaufswagen) kaufen ajouter_au_panier acheter
    añadir_a(l|_la)_(carrito|cesta) agregar_al_carr~ comprar aggiungi_al_carrello acquista
    adicionar(_ao_carrinho)? in_winkel~ bestel(len)? jetzt_(kaufen|bestellen) do_koszyka do_košíku koupit köp
    kjøp køb lägg_i_varukorg~ kosárba adaug[aă]_[iî]n_co[sș] v_košarico sepete_ekle в_корзину купить купити
    カートに入れる 加入购物车 加入購物車 장바구니 구매하기 lisää_ostoskoriin l[æe]gg?_i_(handle)?kurv~
    προσθήκη mua_ngay thêm_vào_giỏ beli أضف הוס(ף|פה)_לסל (かご|カゴ|買い物かご|バッグ)(に|へ) カート(に|へ)
    今すぐ(買う|購入) ご?購入手続き 立即(购买|購買|抢购|订购) 直接購買 放入購物車 place_bid start_order
""")
OUT_OF_STOCK = any_of(r"""
    out_of_stock sold_out (currently|temporarily)_unavailable ^unavailable no_longer_available not_in_stock
    (notify|(e-?mail|tell|alert)_me|let_me_know).{1,30}available benachrichtig~.{1,30}verfügbar
    (av[ií]s[ae]~|avvisami|prévenez|m.avertir).{1,30}disponib~ bientôt_disponible ^próximamente ^not_available
    discontinued ausverkauft vergriffen nicht_(mehr_)?(verfügbar|lieferbar|auf_lager|vorrätig) épuisé~ rupture
    indisponible agotado sin_stock no_(está_)?disponible esaurito non_disponibile esgotado indisponível
    uitverkocht niet_(op_voorraad|leverbaar) slutsåld slut_i_lager utsolgt udsolgt niedostępny vyprodáno
    není_skladem stoc_epuizat tükendi нет_в_наличии немає_в_наявності 在庫切れ 売り切れ 在庫なし 缺货 缺貨
    售完 품절 n.est_plus_disponible non_(è_)?più_disponibile brak_(w_magazynie|towaru)
    nincs_(raktáron|készleten) elfogyott ikke_på_lager ei_varastossa loppuunmyyty stokta_yok stok_habis
    hết_hàng εξαντλήθηκε نفدت out-of-stock sold-out ^no_stock
    (item|product)_(is_)?(currently_)?(unavailable|not_available) (currently|temporarily)_not_available
    not_(currently|yet)_available no_longer_(sold|stocked|for_sale) ^coming_soon\W*$ awaiting_stock
    (have|has|ve)_run_out (listing|ad|auction|sale)_(has_)?(ended|expired) (item|product)_has_(been_)?sold
    join_(the_)?wait(ing_)?list ^notify_me\W*$ nicht_(mehr_)?erhältlich fuera_de_stock fora_de_estoque
    sem_(stock|estoque) indisponibil niet_(meer_)?beschikbaar wyprzedan~ nedostupn~ распродан~
    снят_с_(продажи|производства) 完売 品切 欠品 入荷待ち 販売終了 在庫が?ありません お取り扱いできません 售罄
    无货 無貨 已下架 補貨中 貨到通知 到货通知 无库存 無庫存
""")
AVAILABLE = any_of(r"available disponib~ verfügbar dostępny")
SOLD = any_of(r"sold verkauft vendu vendido venduto verkocht", before="^", after="!?$")
_GAP = r"(?: [^\W\d]+){0,2} ?$"
NEGATION = any_of(
    r"not no isn.t aren.t never none nicht kein~ pas plus(?=_$) non não niet ikke inte ej ei nie není нет не",
    after=_GAP,
)
NONE_LEFT = re.compile(r"(?<![\d.,])0(?: [^\W\d]+){0,2} ?$")
SUPPOSITION = any_of(
    r"""
    when once if until before soon expected will due notify wenn sobald falls bald voraussichtlich demnächst
    quand lorsqu~ si dès bientôt cuando pronto próximamente quando se appena zodra wanneer binnenkort när når
    gdy когда скоро
    """,
    after=r"(?:[ '’][^\W\d]+){0,6} ?$",
)
NEARLY = any_of(
    r"almost nearly hide show fast presque casi quasi quase bijna почти 即将 即將 まもなく", after=_GAP
)
_MONTHS = r"""
    jan(uar[iy]?|vier)? feb(ruar[iy]?|rero)? février mar(ch|s|zo)? märz maart apr(ile?)? avril abril may mai
    mayo mei ju[nl][eiy]?o? juin juillet aug(ust~)? août agosto sep(t|temb~|tiembre)? o[ck]t(ob~|ubre)?
    nov(emb~|iembre)? d[eé][cz](emb~)? di(c|cembre|ciembre) enero
"""
_WHEN = any_of(
    rf"""
    {_MONTHS} \d{{1,4}}([./]\d\d?|-\d\d?-\d+)([./]\d*)? (mon|tues|wednes|thurs|fri|satur|sun)day
    next_(week|month|year) mid late early spring summer autumn winter kw mitte ende anfang soon shortly kürze
    prochainement bientôt pronto próximamente breve alerts? notifications?
    \d+(_?-_?\d+)?_(weeks?|months?|wochen|semaines?|semanas?)
    """
)
PROMISED_AFTER = re.compile(
    r"^:? (?:again |wieder )?"
    r"(?:(?:from|on|by|in|within|ab|am|à partir d[eu]|le|dans|sous"
    r"|desde|a partir del?|dal|en|em|a|vanaf|från|fra):? )?"
    rf"(?:the |el |dem )?(?:\d\d?(?:st|nd|rd|th|er|\.)? (?:de |of )?)?{_WHEN.pattern}"
    r"|^ ?: ?(?:0|no|nein|non|нет)\b",
    re.I,
)
ELSEWHERE_AFTER = re.compile(
    r"^ (?:(?:for|in|at|im|zur|en) (?:[^\W\d]+ ){0,2}"
    r"(?:pick-? ?up|collect\w*|stores?|filiale|markt|abholung|magasins?|tiendas?|sizes?|colou?rs?)"
    r"|by manufacturer|items|sizes)\b|^ ?\?|^ ?: ?(?:no|nein|non)\b",
    re.I,
)
PREORDER = any_of(r"""
    pre-?_?order vorbestell~ précommande~ preventa preordin~ pré-venda przedsprzedaż предзаказ 予約 预售 預購
""")
IN_STOCK = any_of(r"""
    in_stock auf_lager lieferbar vorrätig ^verfügbar sofort_verfügbar en_stock
    ^available(?!_(in_(\d+_)?)?(\w+_)?(sizes?|colou?rs?|options?|styles?|finish|offers)) ^disponible(?!_en_\d)
    ^disponibile disponibilità_immediata em_(stock|estoque) op_voorraad i_lager på_lager ^dostępny skladem
    [iî]n_stoc stokta в_наличии в_наявності 在庫あり 有货 現貨 na_stanie raktáron készleten varastossa
    an_lager còn_hàng
""")
