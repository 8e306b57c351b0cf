"""The words by which shops say what a number is: in their text, in many languages, and in class names."""

import re


def any_of(patterns: str, *, before: str = "", after: str = "") -> re.Pattern[str]:
    """Compiles a pattern for any of these whole words, in any case. `_` is a space and `~` any ending."""
    words = [word.replace("_", r"\s").replace("~", r"\w*") for word in patterns.split()]
    # Chinese, Japanese and Korean put no boundary around a word.
    unspaced = [word for word in words if re.match("[\u3040-\ud7af]", word)]
    spaced = "|".join(word for word in words if word not in unspaced)
    choices = "|".join([rf"(?<![^\W\d])(?:{spaced})(?![^\W\d])", *unspaced])
    return re.compile(f"{before}(?:{choices}){after}", re.I)


# --- In the text just before an amount

FORMER = any_of(r"""
    was were rrp r\.r\.p msrp m\.?r\.?p srp list_price retail(_price)? compare(d)?_(at|to) previous~ old_price
    formerly usually normally high_street separately(?=\W*$) originally original_price instead_of uvp statt
    vorher bisher ehemal~ avant au_lieu_de ancien_prix prix_(conseillé|public|de_référence) antes
    precio_(anterior|recomendado) pvpr prima anziché listino prezzo_consigliato adviesprijs tidigare førpris
    ord\.?_pris původní~ najniższa_cena prp lowest_price_in starting_(price|bid) reduced_from
    (niedrigster|günstigster)_(gesamt)?preis 30[\s-]tage~ prix_le_plus_bas precio_más_bajo prezzo_più_basso
    eski_fiyat старая_цена было 原价 原價 定価 参考価格 정가 希望小売価格 市场价 市場價 소비자가 før ennen
    eredeti_ár běžná_cena cena_katalogowa preț_vechi giá_gốc worth valued_at
    (?<!great_)(?<!best_)value(_of)?(?=\W*$) (?<!gesamt)wert(_von)?(?=\W*$) valeur(_de)?(?=\W*$) t\.?w\.?v
    elsewhere typical_price comp(arable|\.)?_value preisempf~ 价值 價值 划线价 吊牌价 专柜价 專櫃價 门市价
    門市價 参考价 參考價 建議售價 建议零售价 定价 定價 市價 参考上代 元値 値下げ前
""")
REGULAR = any_of(r"regular~ reg normal~ standard~ habituel régulier de van 通常価格 通常販売価格 정상가")
CURRENT = any_of(r"""
    now sale our_price your_price special offer today only jetzt nur maintenant ahora oferta ora agora por nu
    voor teraz (you_)?pay(_just)? 特価 セール価格 特別価格 割引価格 现价 現價 特价 特價 促销价 促銷價 优惠价
    優惠價 活动价 活動價 折扣價 秒杀价 抢购价 할인가
""")
_PRICE = r"""
    prices? costs? \w*preis prix precios? prezzo preço prijs pris hinta cena preț pret ár fiyat~ harga giá
    цена ціна стоимость τιμή السعر מחיר ราคา 価格 价格 價格 가격 판매가
    价(?!值) 價(?!值) 値段 单价 單價 (current|winning)_bid
"""
PRICE = any_of(_PRICE)
PRICE_LABEL = any_of(_PRICE, after=r"(?:[^.:]{0,25}:| \S+)?\W*$")
STARTING = any_of(
    r"from starting_at starts_at ab à_partir_de dès desde a_partir_de a_partire_da da vanaf od från fra от"
    r" alkaen de_la",
    after=r"[ :]*$",
)
_CHARGES = r"""
    shipping delivery postage handling p&p freight versand~ lieferung liefer(kosten|gebühr) livraison
    frais_de_port envío envio spedizione consegna frete portes verzend~ bezorg~ frakt fragt dostaw~ wysyłk~
    doprav~ livrare kargo доставк~ 送料 运费 運費 배송비 deposit pfand éco-?(part~|contribution) cashback
    coupon voucher gutschein szállítás~ toimitus~ ongkir vận_chuyển 手数料 配送料 クーポン 優惠券 优惠券
    折價券 邮费 快递 定金 訂金
"""
NOT_THE_PRICE = any_of(rf"""
    {_CHARGES} (?<!subscribe_and_)(?<!subscribe_&_)save saves savings? discount rebate spar(en|e|st)?
    ersparnis rabatt économi~ remise réduction ahorr~ descuento risparmi~ sconto desconto poup~ econom~
    bespaar korting oszczędz~ ušetříte экономия скидка subtotal cart_total basket_total your_(cart|basket|bag)
    zwischensumme sous-total orders? spend over under above up_to minimum bestellwert instal?lments?
    payments?_of monthly financ~ finanz~ raten? monatlich~ mensualit~ cuotas? parcelas? taksit~ rata raty
    рассрочк~ кредит warranty protection insurance garantie garanzia gift_?wrap~ trade-in unit_price price_per
    grundpreis prix_au estimate fees? together in_total order_total gesamtpreis total_for (get|receive)_an?
    earn could_be rate_lunare per_month pay_in_\d other_sellers new_(\(\d+\)_)?from new_offers? neu_ab
    neufs?_(à_partir_de|dès) nuov[oi]_da maximum_bid 月々 月額 分割 ポイント 値引 割引(?!価格) 合計 小計
    あたり 当たり 分期 每期 月供 立减 立省 現省 节省 節省 現折 满$ 滿$ 减$ 減$ 折$ 省$ 返$ 送$ 回饋 紅利 红包
    积分 獲得 总价 總價 적립 할부 쿠폰
""")
OPEN_ENDED = any_of(
    r"over above of from spend ab über dès desde de di vanaf boven powyżej от 满 滿", after="$"
)
"""A line that ends so is finished by the amount below it."""
FREE_SHIPPING = any_of(
    r"""free_(shipping|delivery) kostenloser_versand livraison_(gratuite|offerte) envío_gratis frete_grátis
    送料無料 送料込み? 免運費? 免运费 包邮""",
    after=r"[ !]*$",
)
UNIT_EQUALS = re.compile(r"\b(?:1|100) ?(?:kg|g|l|ml|m|m2|liter|stück) ?[=:] ?$", re.I)
_TAX = r"tax(es)? vat gst mwst tva iva btw moms alv dph"
TAX = any_of(_TAX)
TAX_LABEL = any_of(_TAX, after=r"(?: \(?\d+ ?%\)?)? ?:")
CONDITION = any_of(r"""
    members? membership club prime loyalty subscri~ trade wholesale bulk used refurbished open[\s-]box or_more
    mitglied~ gebraucht adhérents? occasion reconditionné socios? usado usato approx~
""")
TIMES = re.compile(
    r"(?<![\w.,])\d{1,2} ?(?:[x×]|fois|vezes) ?(?:de|of|di|sem juros de|sans frais de)? ?$|(?<!\d)[+] ?$"
    r"|\d ?(?:期|回払い?)\D{0,2}(?:0利率)?\D{0,2}$",
    re.I,
)
_NET = r"""
    (ex|excl?|excluding|without|before)\.?_?(vat|tax|gst) (exkl|zzgl|ohne)\.?_(\d+_?%_)?(mwst|ust|moms) netto
    ht hors_taxes? sin_iva iva_esclusa excl\.?_btw bez_(dph|vat) brez_ddv без_ндс 税抜 sin_impuestos sem_iva
    (ekskl|eksl?|u)\.?_(moms|mva) alv_0 fără_tva nettó kdv_hariç 税別 本体 未稅 未税 不含[税稅]
    (ex|excl?|excluding|without|before|plus)\.?_?(of_)?(\d+_?%_)?(vat|tax(es)?|gst) net(_price)? nettopreis
    (ex|exclusief)\.?_btw iva_(no_incluido|escl) s/_?iva
"""
NET = any_of(_NET)
_GROSS = r"""
    (inc|incl|including|with)\.?_?(\d+_?%_)?(vat|tax|gst|btw) inkl\.?_(\d+_?%_)?(mwst|ust|moms|mva) brutto~
    ttc (vat|tax|iva)_incl~ co[nm]_iva s_dph z_(vat|ddv) с_ндс cu_tva kdv_dahil 税込 含(?<!不含)[税稅]
"""
GROSS = any_of(_GROSS)

# --- In the text just after an amount

NET_AFTER = any_of(
    _NET + r" \+_?(vat|iva|gst|tva|btw|mwst|moms|mva|alv|dph|áfa|kdv|pdv|ндс|φπα)", before=r"^[ (*]*"
)
GROSS_AFTER = any_of(_GROSS, before=r"^[ (*]*")
EARNS_AFTER = re.compile(
    r"(?!(?:free|with|and (?:free|fast|ships|get)|plus|incl?|each|ships|delivered|only|now)\b)[a-z]+ .*\b"
    r"(?:free (?:ship|deliver|post)|(?:ship|deliver|post)\w* (?:\w+ )?free)"
)
USUAL_AFTER = any_of(
    rf"""{_TAX} each ea inc incl inkl included including free with only from per pro piece stück item in_stock
    {_GROSS}"""
)
"""Words that follow many a real price."""
RANGE_SIGNS = ("-", "to", "~")
STARTING_AFTER = re.compile(r"起(?!批)|~|から|より|부터")
CONDITION_AFTER = any_of(
    r"with when after for_members mit avec con com met no_pix à_vista no_boleto z_kodem с_картой",
    before=r"^[ (*]*",
)
NOT_THE_PRICE_AFTER = any_of(
    rf"""
    {_CHARGES} off discount savings? rabatt sparen gespart korting de_(réduction|remise|descuento|desconto)
    di_sconto (for|de|di)_(shipping|delivery|livraison|envío|spedizione) d'éco~ monthly mtl monatlich mensuel~
    mensa(l|is) (a|al|ao)_(month|mes|mese|mês) pm p/m x_?\d+ million billion trillion bn m k mio mrd milliard~
    以上 üzeri or_more and_(up|over|under) rrp uvp msrp value in_total gift_?card (store_)?credit d.achats?
    de_compra (mindest)?bestellwert einkauf~ (if|when)_(bought|purchased|sold)_separately gets unlocks
    qualifies away (more_|left_)?(to_(get|go|unlock|qualify|receive|reach)|until|for_free) bis_zu[mr] 引き
    off[のクで]~ 割引 オフ 相当 還元 分の [x×]_?\d+ 折價 抵用 购物金 購物金 點 点 积分 免運(?!費?$) 이상 할인
    적립
    """,
    before=r"^[ *]*",
    after="(?! ?:|無料|込|別| (?:included|free|gratis|gratuite?|inclus~|incluido|in \\d))",
)
PER_UNIT = any_of(
    r"""
    mo month mth mon(at)? mois mes mese mês maand mnd mies~ mån мес~ week wk kg kilo~ g gr l lt ltr
    lit(er|re|ro) ml cl oz ounce fl lb count ct m m2 sq wash wl min кг л 月 hour hr year yr annum day kk 期 回
    """,
    before=r"^[ *]*(?:/|an? |per |pro |par |por |je |le |au |al |за )\s?(?:\d+ ?)?",
)

# --- Anywhere

RECOMMENDED = any_of(r"""
    related similar recommend~(?!_by) also_(like|bought|viewed|love|need|be) (may|might)_like recently_viewed
    accessories bought_together best_?sellers more_(from|like) other_(products|items|sellers) try_(this|these)
    why_not chose consider in_its_place have_a_look (new|other)_(arrivals|offers) more_buying_choices
    andere_(verkäufer|anbieter) autres_vendeurs altri_venditori otros_vendedores stattdessen instead
    alternatives? complete_the_(look|set) sponsored goes_well ähnliche zubehör empfehl~ kauften_auch
    auch_gefallen zuletzt_angesehen similaires aimerez accessoires relacionados similares también correlati
    simili potrebbe~ também gerelateerde podobne polecane похожие рекомендуем 関連 おすすめ 推荐 推薦 オススメ
    ランキング こんな商品 チェックした 猜你喜欢 看了又看 相关商品 相關商品 也看了 也買了 热销 熱銷 加購
""")
ON_REQUEST = any_of(
    r"""price_(up)?on_(request|application) (call|ask|contact_us)_for_(a_)?pric~ to_see_(the_|our_)?prices?
    preis_auf_anfrage prix_sur_demande precio_a_consultar prezzo_su_richiesta цена_по_запросу"""
)
MEMBERS = any_of(r"""
    members?(hip)? club(card)? loyalty subscribers? subscribe_(&|and)_save vip (with_)?prime_price with_prime
    for_\w+_customers (sign(ed)?|log(ged)?)[\s-]in(?=.*price) card_?holders?
    (trade|student|staff|app|business|subscription)_price subscription
    (with|after)_(\S+_)?(rebate|trade-in|cashback) člen~ nectar
    with_(your_|the_)?(\w+_)?(card|code|coupon|app) mitglied~ \w*kundenkarte club-?preis adhérents? membres?
    fidélité socios? soci miembros? leden~ medlem~ klub~ jäsen~ s_kartou z_kartą по_карте с_картой 会員 会员
    會員 券后 券後 회원
""")
ORDINARY = any_of(r"^retail usually normally běžná")
EVERYONE = any_of(r"""
    non[\s-]?(members?|club|adhérents?|membres?|soci) nicht-?mitglied~ no_socios? without ohne sans everyone
    otherwise full_price one-time guests? 非会員 非会员 非會員 一般 비회원
""")
RESTRICTS = any_of(
    rf"{_PRICE} only requires? exclusive~ for with pays? nur für mit avec pour con para 限定 专享 專屬"
)
PERK = any_of(rf"{_CHARGES} ship~ (?<!and_)(?<!&_)save extra earn~ points? punkte returns? ポイント 积分")
_PIECES = (
    r"(?:pcs?|pieces?|units?|items?|sets?|pairs?|stück|stk|st|pièces?|unidades|uds|pezzi|pz|szt|ks|шт)\b"
)
_COUNTED = rf"(?: ?(?:{_PIECES}|[件个個只套台枚点本]))"
BULK = re.compile(
    rf"(?<![\w.,])\d+(?:\+|{_COUNTED}? ?(?:or more|and (?:up|over|above)|ou plus|o más|以上|起批))"
    rf"|(?<![\w.,])\d+ ?[-~] ?\d+(?:{_COUNTED}|(?= ?(?:[:|]|$)))|(?:>=?|≥) ?\d+"
    rf"|\b(?:ab|from|dès|à partir de|desde|da|vanaf|od|от) \d+(?:{_COUNTED}|(?= ?(?:[:|]|$)))|\bbuy \d+",
    re.I,
)

# --- In a class or an id, split into words

PRICE_CLASS = any_of(
    r"\w*price\w* \w*preis prix precio prezzo preco prijs pris cena pret fiyat amount money cost"
)
CURRENT_CLASS = any_of(
    r"(sale|special|final|current|our|now|new|actual|offer|main|deal|selling|promo)(price)? discounted"
)
FORMER_CLASS = any_of(r"""
    (old|was|regular|original|retail|compare|previous|prev|before|former)(price)?
    (list|base|normal|market)_?price price_(base|normal|standard)
    standard_price rrp msrp mrp uvp ancien antes eski stara vecchio
""")
STRUCK_CLASS = any_of(r"strike~ struck line_?through crossed~ slashed barred? streich~ tachado")
CENTS_CLASS = any_of(r"cents? centavos decimals? fraction~ frac sup super~ minor pence")
NOT_THE_PRICE_CLASS = any_of(r"""
    shipping delivery instal?lments? financ~ monthly parcel~ cuotas? savings? (you)?save saved ppu per_unit
    grundpreis subtotal coupon warranty ecotax deposit subscription
""")
NET_CLASS = any_of(r"(ex|excl?|excluding|without)_?(vat|tax|gst) netto")
MEMBERS_CLASS = any_of(
    r"(?<!non_)(members?|club(card)?|loyalty|vip)_?price price_(members?|club|loyalty|vip)"
)
DISABLED_CLASS = any_of(r"^((is|btn|button)_)?disabled$")
CART_CLASS = any_of(r"^(cart|basket)$")
STOCK_CLASS = any_of(r"availability (in|out_?of)?stock")
ASIDE_CLASS = any_of(r"""
    related~ recommend~ recos? similar~ up_?sells? cross_?sell~ xsell accessor(y|ies) recently
    also_(bought|like|viewed) carousel sponsored best_?sellers? suggest~ mini_?cart mini_?basket
    (header|top|shopping|side|drawer)_(cart|basket)
    (cart|basket)_(total|summary|drawer|preview|dropdown|items?|contents?) footer nav navbar navigation
    mega_?menu facets? (price|product)_filters? filters?_price newsletter cookie~ (?<!and_)reviews comments
""")
HIDDEN_CLASS = re.compile(
    r"(?:^| )(?:\w+-)?(?<!overflow-)(?<!visually-)(?:hidden|hide|d(?:isplay)?[-_]?none|[iu]nvisible)(?: |$)"
)
VARIANT_FIELD = any_of(r"variants? variations? attribute~ size colou?r options? swatch~")
