cmake_minimum_required(VERSION 3.18)
project(pi Fortran)
add_executable(pi app/main.f90 src/series.f90)
