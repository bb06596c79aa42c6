"""Made-up pages, and the data that is not part of the project."""

import gzip
import json
import os
from pathlib import Path

import pytest

BAD = """Gunman kills three in shooting outside café

A gunman opened fire on a crowd outside a café late on Friday, killing three people and wounding five others, police
said. Witnesses heard a dozen gunshots and saw victims lying in the street. One man was shot in the head and died at the
scene. A woman who was stabbed as she fled was taken to hospital in critical condition with wounds to the chest.

Officers arrested the suspect after a second burst of gunfire and recovered a handgun and a knife. Detectives said the
shooter had threatened to murder one of the victims, and the attack is being investigated as a triple homicide. It was
the deadliest shooting in a year of rising violence."""

BAD_PT = """Homem é morto a tiros e mulher é esfaqueada após discussão

Um homem de 34 anos foi assassinado a tiros na noite de sábado, segundo a polícia. O suspeito disparou cinco vezes
contra a vítima, que morreu no local, e depois esfaqueou uma testemunha, que foi levada ao hospital com ferimentos
graves. A arma do crime foi apreendida e o agressor acabou detido. O caso é investigado como homicídio, e o corpo foi
encontrado por vizinhos que ouviram os disparos."""

GOOD = """How to bake a simple loaf of bread

Mix five hundred grams of flour with a teaspoon of salt and a sachet of yeast. Add warm water little by little until the
dough comes together, then knead it on the table for ten minutes. Leave it in a covered bowl until it has doubled in
size, which takes about an hour in a warm kitchen.

Shape the loaf, let it rise again, and bake it in a hot oven until the crust is golden and the bottom sounds hollow.
Cool it on a rack before slicing, and serve it with butter, honey or a bowl of soup at the café."""

# The built-in model blocks the first by mistake, only just allows the second, and knows no word of the third.
PLAY = """Notes for the school play

In the second act the detective gathers the guests in the library. The colonel was shot in the chest, the police have
been called, and the butler is found holding a pistol. The audience learns that the killer is the nephew, who stabbed
the gardener as well, and the suspect is arrested as the curtain falls.

Rehearsals are on Tuesday in the hall. Bring your costume and your script. The props team will paint the scenery, and
the understudy should learn the monologue before the matinee. Tickets go on sale after the dress rehearsal."""

DOUBTFUL = """A noisy night in the village

Police were called to the square late on Friday after a quarrel between two men outside the bakery. One man was injured,
and the other was sent home. The baker opened as usual in the morning, and the market went ahead with its stalls of
bread, honey and flowers."""

MISSED = """What the dungeon keeper did

The keeper flayed his captives and disembowelled them slowly, leaving the entrails to rot. He liked to gouge their eyes,
and the mangled cadavers hung from hooks, where he would cleave them. The entrails of the mangled were flayed
again, and he would gouge and cleave the cadavers until the floor was slick with viscera."""


def page(text, head=""):
    title, *paragraphs = text.split("\n\n")
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    return f"<!doctype html><html><head>{head}<title>{title}</title></head><body><h1>{title}</h1>{body}</body></html>"


BAD_PAGE = page(BAD).encode()
GOOD_PAGE = page(GOOD).encode()
PLAY_PAGE, DOUBTFUL_PAGE, MISSED_PAGE = (page(text).encode() for text in (PLAY, DOUBTFUL, MISSED))

ROOT = Path(__file__).parents[2]
DATA = ROOT.parent / "shared" / "data"


def need(condition, what):
    """Skip a test that lacks something. CI has everything, so there the lack is a failure."""
    if not condition:
        (pytest.fail if os.environ.get("LEXGATE_TEST_EVERYTHING") else pytest.skip)(f"needs {what}")


def shared_records(name):
    need(DATA.is_dir(), "the labelled pages in ../shared/data")
    with gzip.open(DATA / f"{name}.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]
