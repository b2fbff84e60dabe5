"""
Find defects from good images alone
===================================

`TextureAnomalyDetector` learns a surface from good samples, here crops of a brick
wall. It then flags those that differ and shows where, whatever the exposure.
"""

import matplotlib.pyplot as plt
from skimage import data, draw

from sklilp import TextureAnomalyDetector
from sklilp.plot import plot_anomalies

SIDE = 160
wall = data.brick() / 255
good = [
    wall[top : top + SIDE, left : left + SIDE]
    for left in range(0, 353, 32)
    for top in (0, 352)
]
detector = TextureAnomalyDetector(false_alarm_rate=0.05).fit(good)

# These come from the middle of the wall, which the detector has not seen.
dim, cracked, stained, patched = (
    wall[176 : 176 + SIDE, left : left + SIDE].copy() for left in (20, 120, 220, 320)
)
dim *= 0.5
cracked[draw.bezier_curve(40, 30, 60, 90, 120, 120, weight=1)] *= 0.5
stained[draw.ellipse(90, 70, 14, 20)] *= 0.75
patched[50:85, 60:95] = data.gravel()[:35, :35] / 300
parts = [dim, cracked, stained, patched]
print("1 is good, and -1 flawed:", detector.predict(parts))

figure, axes = plt.subplots(2, 4, figsize=(11, 5.4), layout="constrained")
titles = "Good, at half the exposure", "A crack", "A stain", "A patch"
for (above, below), part, title in zip(axes.T, parts, titles, strict=True):
    above.imshow(part, cmap="gray", vmin=0, vmax=1)
    above.set(title=title, xticks=[], yticks=[])
    plot_anomalies(detector, part, colorbar=part is patched, ax=below)
    below.title.set_fontsize(10)
plt.show()
