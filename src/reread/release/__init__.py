"""What leaves the gated store: releases, and the scan for what must not."""
