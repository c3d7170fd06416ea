"""The m tables of a multiple imputation, and pooling over them."""
