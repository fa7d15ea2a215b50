"""Mock scales, printers, cameras, cables and a network. They share no code with the product."""
