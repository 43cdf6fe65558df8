"""Learning from tags and decisions as people really give them, through the library and the commands."""

import csv
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fastanno import Library
from fastanno.errors import FastannoError
from fastanno.library.ranking import estimates, scores
from fastanno.library.results import Decision


def read(name):
    with open(name, newline="") as file:
        return {row["path"]: row["keywords"].split(";") for row in csv.DictReader(file)}


def write(labels, name="train.csv"):
    Path(name).write_text("path,keywords\n" + "".join(f"{path},{';'.join(words)}\n" for path, words in labels.items()))


def chances(library, *sources):
    return {path: dict(keywords) for path, keywords in library.annotate(*sources, top=999)}


@pytest.fixture
def library(here):
    library = Library("photos.fastanno")
    library.index("train.csv", "test")
    return library


def test_a_decision_says_nothing_of_other_words_and_counts_in_no_score(library):
    before, (scored,) = chances(library), library.evaluate()
    library.decide_all(Decision(path, ["keeper"]) for path in list(before)[:6])
    (rescored,) = library.index().fitted
    after = chances(library)
    assert after.keys() == before.keys()
    for path, words in after.items():
        assert {word: p for word, p in words.items() if word != "keeper"} == pytest.approx(before[path], abs=1e-5)
    assert rescored.photos == scored.photos == 60 and rescored.at_threshold.recall == scored.at_threshold.recall
    with pytest.raises(FastannoError, match="no tagged photos"):
        library.evaluate("test")


def test_rejections_reach_the_model_and_bulk_decisions_do_not(library):
    word = library.info().per_word[2].word
    before = chances(library)
    likeliest = sorted(before, key=lambda path: -before[path][word])
    library.decide_all((Decision(path, [word]) for path in likeliest[-3:]), bulk=True)
    assert library.index().fitted == []
    library.decide_all(Decision(path, reject=[word]) for path in likeliest[:6:2])
    library.index()
    assert all(chances(library)[path][word] < before[path][word] for path in likeliest[1:6:2])


def test_a_word_grows_from_one_example_in_a_store_with_no_tags(here):
    library = Library("photos.fastanno")
    assert library.index("test").fitted == []
    with pytest.raises(FastannoError, match="no tagged photos"):
        library.annotate()
    first = "test/" + min(os.listdir("test"))
    with Image.open(first) as image:
        image.crop((4, 4, *image.size)).save("test/again.png")
    library.decide(first, accept="mine")
    assert library.index().fitted == []  # nothing to score it on
    assert [match.path for match in library.search("mine", top=2)] == [first, "test/again.png"]
    assert [(word.word, word.checked) for word in library.info().per_word] == [("mine", False)]
    with pytest.raises(FastannoError, match="is unknown"):
        library.evaluate()


def test_a_child_is_a_yes_for_its_parent(here):
    labels = read("train.csv")
    word = max(
        {w for words in labels.values() for w in words},
        key=lambda w: (-abs(sum(w in x for x in labels.values()) - 25), w),
    )
    carriers = [path for path, words in labels.items() if word in words]
    for at, path in enumerate(carriers):
        labels[path] = [*labels[path], "Things" if at < 3 else "Things|One"]
    write(labels)
    library = Library("photos.fastanno")
    library.index("train.csv")
    assert {w.word: w.learned_from for w in library.info().per_word}["Things"] == len(carriers)
    for words in chances(library, "test").values():
        assert words["Things"] == pytest.approx(words[word], abs=1e-4)


def test_annotate_does_not_echo_and_audit_finds_what_was_planted(here, cli):
    labels, library = read("train.csv"), Library("photos.fastanno")
    library.index("train.csv")
    cells = [(p, path, word) for path, words in chances(library, "train").items() for word, p in words.items()]
    common = {word.word for word in library.info().per_word if word.learned_from >= 15}
    _, wrong_path, wrong = min(cell for cell in cells if cell[2] in common and cell[2] not in labels[cell[1]])
    _, lacking_path, lacking = max(cell for cell in cells if cell[2] in labels[cell[1]] and len(labels[cell[1]]) > 1)
    labels[wrong_path].append(wrong)
    labels[lacking_path].remove(lacking)
    original = next(path for path in labels if path not in (wrong_path, lacking_path) and len(labels[path]) > 1)
    with Image.open(original) as image:
        image.save("train/copy.jpg", quality=80)
    write(labels | {"train/copy.jpg": labels[original][1:]}, "planted.csv")
    cli("index planted.csv --store planted")

    given = {
        row["path"]: [k["word"] for k in row["keywords"]]
        for row in cli("annotate train --store planted --format jsonl").records
    }
    assert wrong not in given[wrong_path] and lacking in given[lacking_path]
    outcome = cli("audit --store planted --top 5 --format jsonl --report audit.html")
    found = [(row["kind"], row["path"], row["word"], row["other"]) for row in outcome.records]
    assert ("wrong", wrong_path, wrong, None) in found and ("missing", lacking_path, lacking, None) in found
    assert [row for row in found if row[0] == "conflict"] == [
        ("conflict", "train/copy.jpg", labels[original][0], original)
    ]
    assert len(found) <= 11 and "1 conflict between" in outcome.err and "copy.jpg" in Path("audit.html").read_text()
    assert {row["path"] for row in cli("audit --store planted --format jsonl", wrong_path).records} == {wrong_path}
    Library("planted").decide(wrong_path, accept=wrong)
    assert (wrong_path, wrong) not in [finding[:2] for finding in Library("planted").audit()]


def test_exact_copies_whose_own_files_disagree_are_a_conflict(library, cli):
    shutil.copy(first := "test/" + min(os.listdir("test")), "test/twin.jpg")
    Path(first).with_suffix(".txt").write_text("red, blue")
    Path("test/twin.txt").write_text("red")
    library.index("test", captions=True)
    conflicts = [one for one in library.audit() if one.kind == "conflict"]
    assert [(one.path, one.word, one.other) for one in conflicts] == [("test/twin.jpg", "blue", first)]


def test_exact_copies_whose_label_rows_disagree_are_a_conflict(library):
    shutil.copy(first := "test/" + min(os.listdir("test")), "test/twin.jpg")
    library.index({first: ["red", "blue"], "test/twin.jpg": ["red"]})
    conflicts = [one for one in library.audit() if one.kind == "conflict"]
    assert [(one.path, one.word, one.other) for one in conflicts] == [("test/twin.jpg", "blue", first)]


def test_audit_names_what_it_needs(here, cli):
    cli("index train.csv --method knn")
    assert "--method" in cli("audit", status=1).err


def test_annotate_ends_with_a_summary_and_prints_no_rows_beside_a_page(library, cli):
    rows = cli("annotate --format jsonl")
    keywords, empty = (
        sum(len(row["keywords"]) for row in rows.records),
        sum(not row["keywords"] for row in rows.records),
    )
    assert f"12 photos with {keywords} keywords" in rows.err and f"{empty} got none" in rows.err
    quiet = cli("annotate --report page.html")
    assert not quiet.out and rows.err.strip() in quiet.err
    assert cli("annotate --write-xmp --format jsonl").out == rows.out


def test_a_few_photos_give_no_figure_and_a_few_more_give_a_range(here, cli):
    write(dict(list(read("train.csv").items())[:5]), "few.csv")
    assert "accuracy unknown" in cli("index few.csv").err
    assert "unchecked" in cli("info").out
    assert "% to " in cli("index train.csv").err


def test_the_word_of_a_trip_follows_its_dates(here):
    labels, tests = read("train.csv"), read("test.csv")
    for number, path in enumerate([*labels, *tests]):
        with Image.open(path) as image:
            exif = image.getexif()
            exif.get_ifd(0x8769)[0x9003] = f"2024:{number % 6 + 1:02}:15 10:{number % 60:02}:00"
            image.save(path, exif=exif, quality=95)
        if path in labels and number % 6 == 2:
            labels[path].append("Ski trip")
    write(labels)
    library = Library("photos.fastanno")
    library.index("train.csv", "test")
    trip = list(tests)[2::6]
    assert [path for path, keywords in library.annotate() if "Ski trip" in dict(keywords)] == trip
    assert [path for path, keywords in library.annotate("test") if "Ski trip" in dict(keywords)] == trip
    assert sorted(match.path for match in library.search("Ski trip", top=12)[10:]) == trip
    assert [(w.word, w.evidence) for w in library.info().per_word if w.evidence] == [("Ski trip", "time")]


def test_a_large_stores_shortlist_gives_the_exact_ranking(library, monkeypatch):
    word, photo = library.info().per_word[3].word, "test/" + min(os.listdir("test"))
    exact, nearest = library.search(word, top=40), library.similar(photo, top=71)[:3]
    shutil.rmtree("photos.fastanno/cache")
    for name, value in {"ALL_EXACT": 10, "_SHORTLIST": 50, "_SHORTLIST_A_RESULT": 1, "_UNTAGGED": 1}.items():
        monkeypatch.setattr(scores, name, value)
    monkeypatch.setattr(estimates, "_RANDOM", 20)
    monkeypatch.setattr(estimates, "_BEST", 8)
    found = Library("photos.fastanno").search(word, top=40)
    assert [match.path for match in found] == [match.path for match in exact]
    assert [match.score for match in found] == pytest.approx([match.score for match in exact], abs=1e-5)
    assert Library("photos.fastanno").similar(photo, top=3) == nearest
    for file in Path("photos.fastanno/cache").glob("*/*.h5"):
        file.write_bytes(file.read_bytes()[:-200] + bytes(200))
    assert Library("photos.fastanno").similar(photo, top=3) == nearest


def test_a_photo_is_not_similar_to_itself_by_another_path_but_its_copy_is(library):
    name = min(os.listdir("test"))
    nearest = library.similar(f"test/{name}", top=3)
    os.symlink("test", "link")
    twin = Path("test", name).with_suffix(".NEF")
    twin.write_bytes(b"raw")
    assert library.similar(f"link/{name}", top=3) == library.similar(twin, top=3) == nearest
    assert library.similar(shutil.copy(f"test/{name}", "copy.jpg"), top=1)[0].path == f"test/{name}"


def test_a_new_store_does_not_take_decisions_in_sidecars_for_tags(library):
    paths = [f"test/{name}" for name in sorted(os.listdir("test"))]
    library.decide(paths[0], accept="Pets|Dog")
    library.decide_all([Decision(path, ["keeper"]) for path in paths[:4]], bulk=True)
    library.write_xmp()
    fresh = Library("fresh")
    assert fresh.index("train.csv", "test").tagged == library.info().tagged
    assert [(*photo[:4], photo.bulk) for photo in fresh.keywords()] == [
        (*photo[:4], photo.bulk) for photo in library.keywords()
    ]
    assert not fresh.write_xmp().changes
    fresh.decide(paths[1], clear="keeper")
    assert [(change.path, change.removed) for change in fresh.write_xmp().changes] == [(paths[1], ("keeper",))]


def test_a_rename_reaches_the_sidecars_of_tagged_photos(library):
    path, (word, *_) = next(iter(read("train.csv").items()))
    library.write_xmp(library.annotate(path, top=1))
    library.rename(word, "Renamed")
    library.write_xmp()
    assert ">Renamed<" in (text := Path(path + ".xmp").read_text()) and f">{word}<" not in text
    assert [*Path().glob("*/*.xmp")] == [Path(path + ".xmp")]


def test_index_names_a_word_once_when_it_stops_suggesting_it(here, cli):
    labels = read("train.csv")
    write({path: words + ["Ann"] * (at % 3 == 1) for at, (path, words) in enumerate(labels.items())})
    assert '"Ann"' in cli("index train.csv").err
    assert '"Ann"' not in cli("index --leave-out moon").err


def test_points_outlast_a_changed_keyword(library):
    library.similar("test/" + min(os.listdir("test")), top=1)
    (points,) = Path("photos.fastanno/cache").glob("space-*/*")
    write({path: [*words, "more"] for path, words in list(read("train.csv").items())[:9]}, "more.csv")
    assert library.index("more.csv").fitted and points.exists()


def test_semantic_gives_listed_words_with_no_tags(here, cli, tiny_siglip):
    cli("index test --method semantic --embedding", tiny_siglip)
    assert "--starter-words" in cli("annotate", status=1).err
    cli("index --word sea --word sky")
    rows = cli("annotate --top 2 --format jsonl").records
    assert len(rows) == 12 and all({k["word"] for k in row["keywords"]} == {"sea", "sky"} for row in rows)
    assert "Unchecked: 2 words" in cli("info").out
    assert np.isfinite([row["score"] for row in cli("search sea --format jsonl").records]).all()


def test_one_tagged_photo_is_too_few_to_search(here, cli):
    write(dict(list(read("train.csv").items())[:1]), "one.csv")
    cli("index one.csv test")
    assert "only one tagged photo" in cli("search sky", status=1).err


def test_answers_on_tagged_photos_count_in_no_score_and_move_no_other_word(library):
    before, (scored,), labels = chances(library), library.evaluate(), read("train.csv")
    word = library.info().per_word[3].word
    carriers = [path for path, words in labels.items() if word in words]
    library.decide_all(Decision(path, ["synonym"]) for path in carriers[:8])
    (rescored,) = library.index().fitted
    assert rescored.at_threshold == scored.at_threshold
    (new,) = [one for one in library.info().per_word if one.word == "synonym"]
    assert (new.learned_from, new.checked, new.precision, new.recall) == (8, False, None, None)
    assert all(words[word] == pytest.approx(before[path][word], abs=1e-5) for path, words in chances(library).items())


def test_rejecting_a_parent_rules_out_its_children(here):
    write({path: [f"All|{word}" for word in words] for path, words in read("train.csv").items()})
    library = Library("photos.fastanno")
    library.index("train.csv", "test")
    path, keywords = next(library.annotate())
    library.decide(path, reject="All")
    assert keywords and next(library.annotate()).keywords == []
    assert path not in dict(library.search(keywords[0].word, top=99))
