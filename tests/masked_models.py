"""Small masked-language encoders that follow the conventions of large ones."""

from dataclasses import replace

import pandas as pd
import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import BertForMaskedLM, RobertaConfig, RobertaForMaskedLM

from msabert.pipeline.encoders.encoder_files import encoder_folder, resolve_encoder
from msabert.storage.labels.labels import LabelInfo, Labels, write_labels
from tests.datasets import WORDS, random_patents, store_patents

PATENT_SPECIALS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
PATENT_SECTIONS = ["[abstract]", "[claim]", "[summary]", "[invention]"]


def patent_style_encoder(source, folder):
    """The conventions of anferico/bert-for-patents: [MASK] is id 4, section tokens are plain
    entries of the vocabulary, and the tokenizer is a bare vocab.txt."""
    origin = encoder_folder(resolve_encoder(source))
    old = (origin / "vocab.txt").read_text("utf-8").splitlines()
    kept = PATENT_SPECIALS + [t for t in old if t not in PATENT_SPECIALS and "[unused" not in t]
    ids = {token: index for index, token in enumerate(old)}
    rows = torch.tensor([ids[token] for token in kept] + [1, 2, 3, 4])  # Unused rows, for sections.
    network = BertForMaskedLM.from_pretrained(origin)
    embeddings = network.get_input_embeddings().weight.data[rows]
    bias = network.get_output_embeddings().bias.data[rows]
    network.resize_token_embeddings(len(rows), mean_resizing=False)
    network.get_input_embeddings().weight.data.copy_(embeddings)
    network.get_output_embeddings().bias.data.copy_(bias)
    network.save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(kept + PATENT_SECTIONS) + "\n", "utf-8")
    return str(folder)


def roberta_style_encoder(folder):
    """A byte-level BPE encoder with random weights, whose head passes for a trained one."""
    bpe = ByteLevelBPETokenizer()
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    bpe.train_from_iterator([" ".join(["", *WORDS, "valves"])], 400, 1, False, specials)
    torch.manual_seed(0)
    config = RobertaConfig(
        vocab_size=bpe.get_vocab_size(),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=66,
    )
    network = RobertaForMaskedLM(config)
    network.lm_head.bias.data.normal_()
    network.save_pretrained(folder)
    bpe.save_model(str(folder))
    return str(folder)


def split_patents(path, splits=("train",) * 8 + ("validation",) * 2 + ("test",) * 2):
    """Synthetic patents to adapt on. All say `prosthesis`; only held-out ones say `photoresist`,
    and only the first says `thixotropic`."""
    patents = []
    for number, (patent, split) in enumerate(zip(random_patents(len(splits)), splits, strict=True)):
        own = "photoresist" if split != "train" else "" if number else "thixotropic " * 5
        patents.append(replace(patent, abstract=f"Prosthesis {own} {patent.abstract}"))
    dataset = store_patents(path, patents)
    frame = pd.DataFrame({"id": [patent.id for patent in patents], "split": splits})
    write_labels(dataset, Labels(frame, LabelInfo(tasks=[])))
    return dataset
