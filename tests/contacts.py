"""Measures contacts between real meshes with Blender's own trees, apart from the product's collision shapes."""

import itertools

import bpy  # noqa: F401 - makes mathutils importable
import numpy as np
import trimesh
from mathutils.bvhtree import BVHTree

from posefall.geometry.poses import transform


def measure(scene, view=0):
    """The deepest that anything sinks in, and each body's gap to the nearest other thing, in metres."""
    placed = [
        trimesh.Trimesh(transform(pose, body.mesh.vertices), body.mesh.faces, process=False)
        for body, pose in zip(scene.bodies, scene.views[view].world_from_bodies, strict=True)
        if body.model
    ]
    trees = [BVHTree.FromPolygons(mesh.vertices.tolist(), mesh.faces.tolist()) for mesh in placed]
    probes = [_probes(mesh) for mesh in placed]
    gaps_m = np.array([mesh.bounds[0, 2] for mesh in placed])
    deepest_m = -gaps_m.min()
    for a, b in itertools.permutations(range(len(placed)), 2):
        low, high = placed[b].bounds + np.array([[-0.003], [0.003]])
        crossing = (
            bool(trees[a].overlap(trees[b]))
            if ((placed[a].bounds[0] < high) & (placed[a].bounds[1] > low)).all()
            else False
        )
        for point in probes[a][((probes[a] > low) & (probes[a] < high)).all(axis=1)].tolist():
            spot, _, _, gap_m = trees[b].find_nearest(point, 0.01)
            if spot is not None:
                gaps_m[[a, b]] = np.minimum(gaps_m[[a, b]], 0 if crossing else gap_m)
                if crossing and gap_m > deepest_m and _inside(trees[b], point):
                    deepest_m = gap_m
    return deepest_m, gaps_m


def _probes(mesh):
    edges = mesh.vertices[mesh.edges_unique]
    rng = np.random.default_rng(0)
    chosen = rng.choice(len(edges), 4000, p=mesh.edges_unique_length / mesh.edges_unique_length.sum())
    shares = rng.random((4000, 1))
    return np.concatenate([mesh.vertices, edges[chosen, 0] * shares + edges[chosen, 1] * (1 - shares)])


def _inside(tree, point):
    """Rays in all directions meet the back of a face."""
    for towards in np.concatenate([np.eye(3), -np.eye(3)]) + 0.013:
        _, normal, _, _ = tree.ray_cast(point, towards.tolist())
        if normal is None or np.dot(normal, towards) < 0:
            return False
    return True
