/* marl has this header, and the test needs nothing from it. */
