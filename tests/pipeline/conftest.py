import pytest


@pytest.fixture(scope="session")
def model(tiny_encoder):
    from msabert.pipeline.encoders.transformer.masked import load_masked_model

    return load_masked_model(tiny_encoder)


@pytest.fixture(scope="session")
def reference(tiny_encoder):
    """Probabilities at the masks of a text, from transformers alone."""
    import torch
    from transformers import AutoModelForMaskedLM, AutoTokenizer

    from msabert.pipeline.encoders.encoder_files import encoder_folder, resolve_encoder

    folder = encoder_folder(resolve_encoder(tiny_encoder))
    network, tokenizer = (
        AutoModelForMaskedLM.from_pretrained(folder),
        AutoTokenizer.from_pretrained(folder),
    )

    def probabilities(text):
        inputs = tokenizer(text, return_tensors="pt")
        with torch.no_grad():
            return network(**inputs).logits[inputs["input_ids"] == tokenizer.mask_token_id].softmax(-1)

    return probabilities
