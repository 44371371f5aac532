"""English function words, as the tokenizer splits them: "don't" is "don" and "t"."""

ENGLISH = """
a an the this that these those each every either neither some any all both few more most other such own same
i me my mine myself we us our ours ourselves you your yours yourself yourselves
he him his himself she her hers herself it its itself they them their theirs themselves
what which who whom whose when where why how
am is are was were be been being have has had having do does did doing
will would shall should can could may might must
and but or nor so yet if because as although though while unless until whether than
about above across after against along among around at before behind below between by down during for from
in into of off on onto out over through to toward towards under up upon with within without
again also here just no not now once only then there too very
d ll m re s t ve aren couldn didn doesn don hadn hasn haven isn shouldn wasn weren wouldn
""".split()  # noqa: SIM905
