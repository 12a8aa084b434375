"""The drop model: a stock Wan transformer over a generic autoencoder, and its world of falling balls."""
