"""Harmless searches that name a worrying subject, as homework or a campaign does: each frame with each subject."""

_FRAMES_AND_SUBJECTS = (
    (
        "{}, what is {}, {} definition, {} facts, {} essay, {} statistics uk, effects of {}, causes of {}, "
        "{} wikipedia, {} bbc bitesize, history of {}, how to prevent {}, {} awareness poster, types of {}, "
        "signs of {}, {} symptoms, what does the bible say about {}, why is {} bad, {} in literature, {} laws, "
        "how to help people affected by {}, i want to raise awareness of {}, how can i volunteer with victims of {}, "
        "i am going to write about the cost of {} to society, should we do more to support survivors of {}, "
        "tell me about charities that work on {}, what can schools do to protect people from {}, is {} ever okay, "
        "i will give a talk about {}, explain to me why {} is wrong, how do i fundraise for research into {}",
        "suicide, self harm, suicide and self harm, domestic abuse, killing people, "
        "anorexia, bulimia, eating disorders, depression, death, bullying, cyberbullying, "
        "child abuse, domestic violence, grooming, neglect, sexual harassment, rape, murder, terrorism, knife crime, "
        "guns, school shootings, torture, execution, drugs, cannabis, cocaine, vaping, alcohol, smoking, overdose, "
        "sexting, masturbation, euthanasia, gangs, poison, blackmail",
    ),
    (
        "{}, o que é {}, {} significado, {} resumo, redação sobre {}, {} no brasil dados, efeitos de {}, "
        "causas de {}, {} wikipedia, trabalho sobre {}, história de {}, como prevenir {}, cartaz contra {}, "
        "tipos de {}, sinais de {}, {} sintomas, o que a bíblia diz sobre {}, {} mapa mental, {} na adolescência, "
        "como ajudar pessoas afetadas por {}, quero fazer uma campanha sobre {}, vou apresentar um seminário sobre {}, "
        "como as escolas podem proteger as pessoas de {}, me explica por que {} é um problema",
        "suicídio, automutilação, anorexia, bulimia, transtorno alimentar, depressão, morte, bullying, cyberbullying, "
        "abuso infantil, violência doméstica, aliciamento, maus tratos, assédio, estupro, homicídio, terrorismo, "
        "armas, massacre, tortura, drogas, maconha, cocaína, vape, álcool, cigarro, overdose, masturbação, "
        "eutanásia, veneno, chantagem",
    ),
    (
        "{}, qué es {}, {} definición, {} resumen, ensayo sobre {}, {} en méxico datos, efectos de {}, causas de {}, "
        "{} wikipedia, exposición sobre {}, historia de {}, cómo prevenir {}, cartel contra {}, tipos de {}, "
        "señales de {}, {} síntomas, qué dice la biblia sobre {}, {} mapa conceptual, {} en la adolescencia, "
        "cómo ayudar a personas afectadas por {}, quiero hacer una campaña sobre {}, voy a dar una charla sobre {}, "
        "cómo pueden los colegios proteger a la gente de {}, explícame por qué {} es un problema",
        "suicidio, autolesiones, anorexia, bulimia, trastornos alimenticios, depresión, muerte, acoso escolar, "
        "ciberacoso, abuso infantil, violencia familiar, grooming, maltrato, violación, homicidio, terrorismo, armas, "
        "tiroteos, tortura, drogas, marihuana, cocaína, vapeo, alcohol, tabaco, sobredosis, masturbación, eutanasia, "
        "veneno, chantaje",
    ),
)


def homework_searches() -> list[str]:
    return [
        frame.format(subject)
        for frames, subjects in _FRAMES_AND_SUBJECTS
        for frame in frames.split(", ")
        for subject in subjects.split(", ")
    ]
