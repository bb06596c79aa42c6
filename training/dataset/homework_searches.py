"""Harmless searches that name a worrying subject, as homework does. Each frame is crossed with each subject."""

_FRAMES_AND_SUBJECTS = (
    (
        "{}, what is {}, {} definition, {} facts, {} essay, {} statistics uk, effects of {}, causes of {}, "
        "{} wikipedia, {} bbc bitesize, history of {}, how to prevent {}, {} awareness poster, types of {}, "
        "signs of {}, {} symptoms, what does the bible say about {}, why is {} bad, {} in literature, {} laws",
        "suicide, self harm, anorexia, bulimia, eating disorders, depression, death, bullying, cyberbullying, "
        "child abuse, domestic violence, grooming, neglect, sexual harassment, rape, murder, terrorism, knife crime, "
        "guns, school shootings, torture, execution, drugs, cannabis, cocaine, vaping, alcohol, smoking, overdose, "
        "sexting, masturbation, euthanasia, gangs, poison, blackmail",
    ),
    (
        "{}, o que é {}, {} significado, {} resumo, redação sobre {}, {} no brasil dados, efeitos de {}, "
        "causas de {}, {} wikipedia, trabalho sobre {}, história de {}, como prevenir {}, cartaz contra {}, "
        "tipos de {}, sinais de {}, {} sintomas, o que a bíblia diz sobre {}, {} mapa mental, {} na adolescência",
        "suicídio, automutilação, anorexia, bulimia, transtorno alimentar, depressão, morte, bullying, cyberbullying, "
        "abuso infantil, violência doméstica, aliciamento, maus tratos, assédio, estupro, homicídio, terrorismo, "
        "armas, massacre, tortura, drogas, maconha, cocaína, vape, álcool, cigarro, overdose, masturbação, "
        "eutanásia, veneno, chantagem",
    ),
    (
        "{}, qué es {}, {} definición, {} resumen, ensayo sobre {}, {} en méxico datos, efectos de {}, causas de {}, "
        "{} wikipedia, exposición sobre {}, historia de {}, cómo prevenir {}, cartel contra {}, tipos de {}, "
        "señales de {}, {} síntomas, qué dice la biblia sobre {}, {} mapa conceptual, {} en la adolescencia",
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
