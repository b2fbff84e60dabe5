"""What the five stages do in their own way for a solid.

A picture's edge points lie in a plane and are laid on a scene by a warp. A solid's have
depths, and are laid on it by a pose (`_pose`): a turn in space and a camera. Which of
its edges show depends on that pose (`_mesh`, `_trace`).

1. Prepare (`_views`): choose views that between them look like every side.
2. Propose: as for pictures, with a template that holds all the views.
3. Refine (`_align`, `_cascade`): turn the solid until its edges lie on the scene's.
4. Verify (`_survey`, `_cues`): a solid has no surface to compare, so its evidence is
   its edges, and that it is a thing of its own colour and shading.
5. Select: as for pictures, with gains of its own in the score.

All of them read the scene in planes that play shadows down (`_planes`).
"""
