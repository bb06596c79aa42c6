"""What each method of the report sees, and what its columns and terms mean."""

from model.scoring import MIN_WORDS
from training.experiments.comparison.methods import CLAS_DIMENSIONS, CLAS_WORDS, MIN_PAGES_PER_WORD

INPUTS = {
    "FlexRank, weighted": "Lexgate's model, on all training pages and excerpts of them, balanced by site, source and "
    "language. FlexRank selects stems and pairs of stems, and logistic regression weighs them. Names and sensitive "
    "words are barred; names are told by their capitals in the whole corpus, without its labels. "
    f"As in the proxy, a page of under {MIN_WORDS} words scores 0.",
    "FlexRank, lexicographic": "The same input, with the thesis's ranker: the first attribute on which two pages "
    "differ decides their order.",
    "FlexRank, on the sample": "Weighted FlexRank, with its selection, excerpts and weights from the sample alone. "
    "It shares CLAS's pages, labels and frames, but makes its own features from them, and may have more.",
    "CHIP-CLAS": f"The sample alone, which also decides its features: up to {CLAS_WORDS} words selected by FlexRank, "
    f"none barred, as tf-idf, reduced by SVD to at most {CLAS_DIMENSIONS} dimensions of unit length. It discards "
    "pages where the classes overlap, and the edges of a graph that join the classes then vote. Votes are "
    "often unanimous, and those ties lower its AP and its recall at 1%.",
    "AM-CHIP-CLAS": "The same input as CHIP-CLAS, in a distance that it first learns from the sample.",
    "LexRank, Naive Bayes, Decision tree": "All training pages, as the presence of each word that is in at least "
    f"{MIN_PAGES_PER_WORD} of them. None is tuned.",
    "Linear SVM, k-NN": "The same pages and words, as tf-idf. Neither is tuned. k-NN takes the 9 nearest by cosine.",
}

TERMS = {
    "Harmless page": "One that is labelled as not of the category: a negative.",
    "Wrong blocks": "The share of harmless pages that a threshold blocks: the false-positive rate.",
    "Recall": "The share of the category's pages that a threshold blocks.",
    "Precision": "The share of blocked pages that are of the category. It falls as the category gets rarer, so it "
    "holds only for this corpus's mix.",
    "ROC": "Receiver operating characteristic: recall against wrong blocks, as the threshold moves.",
    "AUC": "The area under the ROC curve: the chance that a page of the category outscores a harmless one, with ties "
    "as half. Chance is 0.5.",
    "AP": "Average precision: the area under the precision-recall curve, not interpolated. Chance is the category's "
    "share of the pages.",
    "Recall at 1%": "The best recall with at most 1% wrong blocks. The threshold is chosen on the test pages, so one "
    "set beforehand will not give exactly this.",
    "Site": "A registered domain, unless the corpus names another site. A page with neither is a site of its own.",
    "Effective sites": "How many sites of equal size the pages are worth: the square of their number, over the sum of "
    "each site's squared.",
    "Fold": "A share of the sites, whose pages test models trained on all the other sites.",
    "Frame": "A page's menus and footers. A bare text, of either class, is set into the frame of a harmless training "
    "page of its fold, which need not be in the sample.",
    "Sample": "A random part of a fold's training pages, half of each class, up to --clas-pages. CLAS needs it because "
    "its memory grows as the square of the pages.",
    "Interval": "In brackets: the middle 95% of a figure over resamples of each fold's test sites, drawn with "
    "replacement (a percentile cluster bootstrap). Models are not trained again, so it leaves out the luck of the "
    "training pages and the sample. A method that makes no mistake gets no width, which is not certainty.",
    "Δ, Against": "The method's figure minus that of the one it is tested against, on the same resamples. Positive "
    "favours the method. For recall it is in percentage points. Its interval is not corrected for the number of tests.",
    "p": "Twice the share of resamples on the rarer side of Δ = 0, corrected by Holm's method for all the tests in the "
    "table. * marks 0.05 or less. A larger p does not show that two methods are equal.",
    "Training pages": "How many pages the method learnt from.",
    "Attributes": "The words that the model uses; for FlexRank, stems and pairs of stems.",
    "Discarded": "The share of the sample that CLAS drops as overlap.",
    "Training s, ms a page": "CPU time to train, features included, and to score a page, from its words onwards.",
    "tf-idf, SVD": "Logarithmic word counts, weighted by rarity; and the singular value decomposition, which projects "
    "them onto their main directions.",
}
