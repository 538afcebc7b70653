name: quadrangle
version: 1.0.0
description: The memory that all your agents share. Set it up with `quadrangle connect hermes`.
