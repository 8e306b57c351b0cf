"""The words by which shops say what a number is: in their text, in many languages, and in class names."""

import re


def _any(patterns: str, *, before: str = "", after: str = "") -> re.Pattern[str]:
    """Compiles a pattern for any of these whole words, in any case. `_` is a space and `~` any ending."""
    words = [word.replace("_", r"\s").replace("~", r"\w*") for word in patterns.split()]
    # Chinese, Japanese and Korean put no boundary around a word.
    unspaced = [word for word in words if re.match("[\u3040-\ud7af]", word)]
    spaced = "|".join(word for word in words if word not in unspaced)
    choices = "|".join([rf"(?<![^\W\d])(?:{spaced})(?![^\W\d])", *unspaced])
    return re.compile(f"{before}(?:{choices}){after}", re.I)


# --- In the text just before an amount

FORMER = _any(r"""
    was were rrp r\.r\.p msrp m\.?r\.?p srp list_price retail(_price)? compare(d)?_(at|to) previous~ old_price
    formerly originally original_price instead_of uvp statt vorher bisher ehemal~ avant au_lieu_de ancien_prix
    prix_(conseillé|public|de_référence) antes precio_(anterior|recomendado) pvpr prima anziché listino
    prezzo_consigliato adviesprijs tidigare førpris ord\.?_pris původní~ najniższa_cena prp lowest_price_in
    starting_(price|bid) reduced_from (niedrigster|günstigster)_(gesamt)?preis 30[\s-]tage~ prix_le_plus_bas
    precio_más_bajo prezzo_più_basso eski_fiyat старая_цена было 原价 原價 定価 参考価格 정가
    希望小売価格 市场价 市場價 소비자가 før ennen eredeti_ár běžná_cena cena_katalogowa preț_vechi giá_gốc
""")
REGULAR = _any(r"regular~ reg normal~ standard~ habituel régulier de van 通常価格")
CURRENT = _any(r"""
    now sale our_price your_price special offer today only jetzt nur maintenant ahora oferta ora agora por nu
    voor teraz 特価
""")
_PRICE = r"""
    prices? costs? \w*preis prix precios? prezzo preço prijs pris hinta cena preț pret ár fiyat~ harga giá
    цена ціна стоимость τιμή السعر מחיר ราคา 価格 价格 價格 售价 售價 가격 판매가
"""
PRICE = _any(_PRICE)
PRICE_LABEL = _any(_PRICE, after=r"(?:[^.:]{0,25}:| \S+)?\W*$")
STARTING = _any(
    r"from starting_at starts_at ab à_partir_de dès desde a_partir_de a_partire_da da vanaf od från fra от",
    after=r"[ :]*$",
)
_CHARGES = r"""
    shipping delivery postage p&p freight versand~ lieferung liefer(kosten|gebühr) livraison frais_de_port
    envío envio spedizione consegna frete portes verzend~ bezorg~ frakt fragt dostaw~ wysyłk~ doprav~ livrare
    kargo доставк~ 送料 运费 運費 배송비 deposit pfand éco-?(part~|contribution) cashback coupon voucher
    gutschein szállítás~ toimitus~ ongkir vận_chuyển
"""
NOT_THE_PRICE = _any(rf"""
    {_CHARGES} save saves savings? discount rebate spar(en|e|st)? ersparnis rabatt économi~ remise réduction
    ahorr~ descuento risparmi~ sconto desconto poup~ econom~ bespaar korting oszczędz~ ušetříte экономия
    скидка subtotal cart_total basket_total your_(cart|basket|bag) zwischensumme sous-total orders? spend over
    under above up_to minimum bestellwert instal?lments? payments?_of monthly financ~ finanz~ raten?
    monatlich~ mensualit~ cuotas? parcelas? taksit~ rata raty рассрочк~ кредит warranty protection insurance
    garantie garanzia gift_?wrap~ trade-in unit_price price_per grundpreis prix_au estimate fees? together
""")
FREE_SHIPPING = _any(
    r"""free_(shipping|delivery) kostenloser_versand livraison_(gratuite|offerte) envío_gratis frete_grátis
    送料無料""",
    after=r"[ !]*$",
)
UNIT_EQUALS = re.compile(r"\b(?:1|100) ?(?:kg|g|l|ml|m|m2|liter|stück) ?[=:] ?$", re.I)
TAX_LABEL = _any(r"tax(es)? vat gst mwst tva iva btw moms", after=r"(?: \(?\d+ ?%\)?)? ?:")
CONDITION = _any(r"""
    members? membership club prime loyalty subscri~ trade wholesale bulk used refurbished open[\s-]box or_more
    mitglied~ gebraucht adhérents? occasion reconditionné socios? usado usato approx~
""")
TIMES = re.compile(
    r"(?<![\w.,])\d{1,2} ?(?:[x×]|fois|vezes) ?(?:de|of|di|sem juros de|sans frais de)? ?$|[+] ?$", re.I
)
_NET = r"""
    (ex|excl?|excluding|without|before)\.?_?(vat|tax|gst) (exkl|zzgl|ohne)\.?_(\d+_?%_)?(mwst|ust|moms) netto
    ht hors_taxes? sin_iva iva_esclusa excl\.?_btw bez_(dph|vat) brez_ddv без_ндс 税抜
    sin_impuestos sem_iva (ekskl|eksl?|u)\.?_(moms|mva) alv_0 fără_tva nettó kdv_hariç 税別
"""
NET = _any(_NET)

# --- In the text just after an amount

NET_AFTER = _any(
    _NET + r" \+_?(vat|iva|gst|tva|btw|mwst|moms|mva|alv|dph|áfa|kdv|pdv|ндс|φπα)", before=r"^[ (*]*"
)
CONDITION_AFTER = _any(
    r"with when after for_members mit avec con com met no_pix z_kodem с_картой", before=r"^[ (*]*"
)
NOT_THE_PRICE_AFTER = _any(
    rf"""
    {_CHARGES} off discount savings? rabatt sparen gespart korting de_(réduction|remise|descuento|desconto)
    di_sconto (for|de|di)_(shipping|delivery|livraison|envío|spedizione) d'éco~ monthly mtl monatlich mensuel~
    mensa(l|is) (a|al|ao)_(month|mes|mese|mês) pm p/m x_?\d+ million billion trillion bn m k mio mrd milliard~
    以上 üzeri or_more and_(up|over|under) rrp uvp msrp
    """,
    before=r"^[ *]*",
    after="(?! ?:| (?:included|free|gratis|gratuite?|inclus~|incluido|in \\d))",
)
PER_UNIT = _any(
    r"""
    mo month mth mon(at)? mois mes mese mês maand mnd mies~ mån мес~ week wk kg kilo~ g gr l lt ltr
    lit(er|re|ro) ml cl oz ounce fl lb count ct m m2 sq wash wl min кг л 月 hour hr year yr annum kk
    """,
    before=r"^[ *]*(?:/|an? |per |pro |par |por |je |le |au |al |за )\s?(?:\d+ ?)?",
)

# --- Anywhere

RECOMMENDED = _any(r"""
    related similar recommend~(?!_by) also_(like|bought|viewed|love|need|be) (may|might)_like recently_viewed
    accessories bought_together best_?sellers more_(from|like) other_(products|items|sellers)
    instead alternatives? complete_the_(look|set) sponsored goes_well
    ähnliche zubehör empfehl~ kauften_auch auch_gefallen
    zuletzt_angesehen similaires aimerez accessoires relacionados similares también correlati simili potrebbe~
    também gerelateerde podobne polecane похожие рекомендуем 関連 おすすめ 推荐 推薦
""")
BUY = _any(r"""
    add_to_(shopping_)?(cart|bag|basket|trolley) buy(_it)?(_now)? order_now in_den_(warenkorb|einkaufswagen)
    kaufen ajouter_au_panier acheter añadir_a(l|_la)_(carrito|cesta) agregar_al_carr~ comprar
    aggiungi_al_carrello acquista adicionar(_ao_carrinho)? in_winkel~ bestel~ do_koszyka do_košíku koupit köp
    kjøp køb lägg_i_varukorg~ kosárba adaug[aă]_[iî]n_co[sș] v_košarico sepete_ekle в_корзину купить купити
    カートに入れる 加入购物车 加入購物車 장바구니 구매하기 lisää_ostoskoriin
    l[æe]gg?_i_(handle)?kurv~ προσθήκη mua_ngay thêm_vào_giỏ beli أضف הוס(ף|פה)_לסל
""")
OUT_OF_STOCK = _any(r"""
    out_of_stock sold_out (currently|temporarily)_unavailable ^unavailable no_longer_available not_in_stock
    (notify|e-?mail)_me_when_(available|(it.s_)?back_in_stock) ^not_available discontinued ausverkauft
    vergriffen nicht_(mehr_)?(verfügbar|lieferbar|auf_lager|vorrätig) épuisé~ rupture indisponible agotado
    sin_stock no_(está_)?disponible esaurito non_disponibile esgotado indisponível uitverkocht
    niet_(op_voorraad|leverbaar) slutsåld slut_i_lager utsolgt udsolgt niedostępny vyprodáno není_skladem
    stoc_epuizat tükendi нет_в_наличии немає_в_наявності 在庫切れ 売り切れ 在庫なし 缺货 缺貨 售完 품절
    n.est_plus_disponible non_(è_)?più_disponibile brak_(w_magazynie|towaru) nincs_(raktáron|készleten)
    elfogyott ikke_på_lager ei_varastossa loppuunmyyty stokta_yok stok_habis hết_hàng εξαντλήθηκε نفدت
""")
PREORDER = _any(r"""
    pre-?_?order vorbestell~ précommande~ preventa preordin~ pré-venda przedsprzedaż предзаказ 予約 预售 預購
""")
IN_STOCK = _any(r"""
    (?<!back_)in_stock ^available auf_lager lieferbar vorrätig sofort_verfügbar en_stock ^disponible
    ^disponibile disponibilità_immediata em_(stock|estoque) op_voorraad i_lager på_lager ^dostępny skladem
    [iî]n_stoc stokta в_наличии в_наявності 在庫あり 有货 現貨 na_stanie raktáron készleten
    varastossa an_lager còn_hàng
""")

# --- In a class or an id, split into words

PRICE_CLASS = _any(
    r"\w*price\w* \w*preis prix precio prezzo preco prijs pris cena pret fiyat amount money cost"
)
CURRENT_CLASS = _any(
    r"(sale|special|final|current|our|now|new|actual|offer|main|deal|selling|promo)(price)? discounted"
)
FORMER_CLASS = _any(r"""
    (old|was|regular|original|retail|compare|previous|prev|before|former)(price)?
    (list|base|normal|market)_?price price_(base|normal|standard)
    standard_price rrp msrp mrp uvp ancien antes eski stara vecchio
""")
STRUCK_CLASS = _any(r"strike~ struck line_?through crossed~ slashed barred? streich~ tachado")
CENTS_CLASS = _any(r"cents? centavos decimals? fraction~ frac sup super~ minor pence")
NOT_THE_PRICE_CLASS = _any(r"""
    shipping delivery instal?lments? financ~ monthly parcel~ cuotas? savings? (you)?save saved ppu per_unit
    grundpreis subtotal coupon warranty ecotax deposit subscription
""")
NET_CLASS = _any(r"(ex|excl?|excluding|without)_?(vat|tax|gst) netto")
CART_CLASS = _any(r"^(cart|basket)$")
STOCK_CLASS = _any(r"availability (in|out_?of)?stock")
ASIDE_CLASS = _any(r"""
    related~ recommend~ recos? similar~ up_?sells? cross_?sell~ xsell accessor(y|ies) recently
    also_(bought|like|viewed) carousel sponsored best_?sellers? suggest~ mini_?cart mini_?basket
    (header|top|shopping|side|drawer)_(cart|basket)
    (cart|basket)_(total|summary|drawer|preview|dropdown|items?|contents?) footer nav navbar navigation
    mega_?menu facets? (price|product)_filters? filters?_price newsletter cookie~ (?<!and_)reviews comments
""")
HIDDEN_CLASS = re.compile(
    r"(?:^| )(?:\w+-)?(?<!overflow-)(?<!visually-)(?:hidden|hide|d(?:isplay)?[-_]?none|[iu]nvisible)(?: |$)"
)
VARIANT_FIELD = _any(r"variants? variations? attribute~ size colou?r options? swatch~")
