"""`python -m runar_core`, which is how Runar starts itself."""

from runar_core.launch import main

main()
